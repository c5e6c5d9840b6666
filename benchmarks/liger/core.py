"""Liger's main operators, forward and backward in bf16, at the sizes of a large model."""

from calls import TOKENS, VOCABULARY, constant, labels, tensor, train
from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction
from liger_kernel.ops.geglu import LigerGELUMulFunction
from liger_kernel.ops.jsd import LigerJSDFunction
from liger_kernel.ops.kl_div import LigerKLDivLossFunction
from liger_kernel.ops.layer_norm import LigerLayerNormFunction
from liger_kernel.ops.rms_norm import LigerRMSNormFunction
from liger_kernel.ops.rope import LigerRopeFunction
from liger_kernel.ops.softmax import LigerSoftmaxFunction
from liger_kernel.ops.swiglu import LigerSiLUMulFunction

for hidden, inner in (4096, 14336), (8192, 28672):
    train(LigerRMSNormFunction, tensor(TOKENS, hidden), tensor(hidden), 1e-6)
    train(LigerLayerNormFunction, tensor(TOKENS, hidden), tensor(hidden), tensor(hidden), 1e-6)
    q, k = (tensor(1, TOKENS, heads, 128).transpose(1, 2) for heads in (hidden // 128, 8))
    train(LigerRopeFunction, q, k, constant(1, TOKENS, 128), constant(1, TOKENS, 128))
    train(LigerSiLUMulFunction, tensor(TOKENS, inner), tensor(TOKENS, inner))
    train(LigerGELUMulFunction, tensor(TOKENS, inner), tensor(TOKENS, inner))
train(LigerSoftmaxFunction, tensor(TOKENS, 32768))
train(LigerCrossEntropyFunction, tensor(TOKENS, VOCABULARY), labels(), None)
train(LigerKLDivLossFunction, tensor(TOKENS, VOCABULARY), constant(TOKENS, VOCABULARY))
train(LigerJSDFunction, tensor(TOKENS, VOCABULARY), constant(TOKENS, VOCABULARY))
