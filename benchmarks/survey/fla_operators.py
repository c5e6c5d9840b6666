"""flash-linear-attention's operators and layers."""

import pytest
from fla import modules, ops
from operators import IS_LARGE, floats, floats32, forward_and_backward, indices

BATCH, TIME, HEADS, WIDTH = (9, 32768, 64, 128) if IS_LARGE else (1, 128, 2, 64)
HIDDEN, ROWS, VOCABULARY = (8192, 20480, 128256) if IS_LARGE else (256, 64, 4096)


def heads():
    return floats(BATCH, TIME, HEADS, WIDTH)


def qkv():
    return {"q": heads(), "k": heads(), "v": heads()}


def gate():
    return floats32(BATCH, TIME, HEADS)


def tokens():
    return floats32(BATCH, TIME, HIDDEN)


OPERATORS = {
    "chunk_gla": lambda: ops.chunk_gla(**qkv(), g=heads()),
    "fused_recurrent_gla": lambda: ops.fused_recurrent_gla(**qkv(), gk=heads()),
    "chunk_simple_gla": lambda: ops.chunk_simple_gla(**qkv(), g=gate()),
    "chunk_delta_rule": lambda: ops.chunk_delta_rule(**qkv(), beta=floats(BATCH, TIME, HEADS)),
    "chunk_gated_delta_rule": lambda: ops.chunk_gated_delta_rule(
        **qkv(), g=gate(), beta=floats(BATCH, TIME, HEADS), use_qk_l2norm_in_kernel=True
    ),
    "fused_recurrent_delta_rule": lambda: ops.fused_recurrent_delta_rule(**qkv(), beta=gate()),
    "fused_recurrent_hgrn": lambda: ops.fused_recurrent_hgrn(tokens(), tokens()),
    "parallel_attn": lambda: ops.parallel_attn(**qkv()),
    "rms_norm": lambda: modules.RMSNorm(HIDDEN).cuda()(tokens()),
    "rms_norm_gated": lambda: modules.FusedRMSNormGated(HIDDEN).cuda()(tokens(), tokens()),
    "rotary": lambda: modules.RotaryEmbedding(WIDTH).cuda()(heads(), heads()),
    "short_convolution": lambda: modules.ShortConvolution(HIDDEN, 4).cuda()(tokens()),
    "cross_entropy": lambda: modules.FusedCrossEntropyLoss()(
        floats32(ROWS, VOCABULARY), indices(VOCABULARY, ROWS)
    ),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operator(name):
    forward_and_backward(OPERATORS[name])
