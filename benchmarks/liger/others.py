"""More of Liger's operators at the same sizes."""

from calls import TOKENS, VOCABULARY, constant, tensor, train
from liger_kernel.ops.dyt import LigerDyTFunction
from liger_kernel.ops.fused_add_rms_norm import LigerFusedAddRMSNormFunction
from liger_kernel.ops.group_norm import LigerGroupNormFunction
from liger_kernel.ops.modulated_rms_norm import LigerModulatedRMSNormFunction
from liger_kernel.ops.poly_norm import LigerPolyNormFunction
from liger_kernel.ops.relu_squared import LigerReLUSquaredFunction
from liger_kernel.ops.sparsemax import LigerSparsemaxFunction
from liger_kernel.ops.tvd import LigerTVDLossFunction

HIDDEN, INNER = 8192, 28672


def rows():
    return tensor(TOKENS, HIDDEN)


train(LigerFusedAddRMSNormFunction, rows(), rows(), tensor(HIDDEN), 1e-6)
train(LigerModulatedRMSNormFunction, rows(), tensor(HIDDEN), rows(), rows(), 1e-6)
train(LigerPolyNormFunction, rows(), tensor(3), tensor(1)[0])
train(LigerDyTFunction, rows(), tensor(1), tensor(HIDDEN), tensor(HIDDEN))
train(LigerGroupNormFunction, tensor(8, 512, 16384), tensor(512), tensor(512), 512, 32, 1e-6)
train(LigerReLUSquaredFunction, tensor(TOKENS, INNER))
train(LigerSparsemaxFunction, tensor(TOKENS, 32768), -1)
train(LigerTVDLossFunction, tensor(TOKENS, VOCABULARY), constant(TOKENS, VOCABULARY))
