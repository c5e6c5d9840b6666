"""Liger's functional operators, at the sizes of a small language model."""

import pytest
from liger_kernel.transformers import functional as liger
from operators import floats, floats32, forward_and_backward, indices

ROWS, HIDDEN, VOCABULARY = 64, 1024, 4096


def hidden():
    return floats(ROWS, HIDDEN)


def weight():
    return floats(HIDDEN)


def logits():
    return floats32(ROWS, VOCABULARY)


def projection():
    return floats(VOCABULARY, HIDDEN)


def heads():
    return floats(2, 8, 64, 64)


OPERATORS = {
    "cross_entropy": lambda: (logits(), indices(VOCABULARY, ROWS)),
    "fused_linear_cross_entropy": lambda: (hidden(), projection(), indices(VOCABULARY, ROWS)),
    "fused_linear_jsd": lambda: (hidden(), projection(), hidden(), projection()),
    "jsd": lambda: (logits(), logits()),
    "kl_div": lambda: (logits(), logits()),
    "tvd": lambda: (logits(), logits()),
    "softmax": lambda: (hidden(),),
    "sparsemax": lambda: (floats32(ROWS, HIDDEN),),
    "geglu": lambda: (hidden(), hidden()),
    "swiglu": lambda: (hidden(), hidden()),
    "relu_squared": lambda: (hidden(),),
    "dyt": lambda: (hidden(), floats(1), weight(), weight()),
    "layer_norm": lambda: (hidden(), weight(), weight(), 1e-6),
    "rms_norm": lambda: (hidden(), weight(), 1e-6),
    "fused_add_rms_norm": lambda: (hidden(), hidden(), weight(), 1e-6),
    "poly_norm": lambda: (hidden(), floats(3), floats(1)[0]),
    "group_norm": lambda: (floats32(4, 32, 256), floats32(32), floats32(32), 32, 8, 1e-6),
    "rope": lambda: (heads(), heads(), floats(1, 64, 64), floats(1, 64, 64)),
    "qwen2vl_mrope": lambda: (heads(), heads(), *floats(2, 3, 2, 64, 64), [8, 12, 12]),
    "multi_token_attention": lambda: (floats32(2, 8, 64, 64), floats32(8, 8, 1, 1)),
    "fused_neighborhood_attention": lambda: (heads(), heads(), heads()),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operator(name):
    forward_and_backward(lambda: getattr(liger, f"liger_{name}")(*OPERATORS[name]()))
