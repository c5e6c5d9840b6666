"""Liger's functional operators."""

import pytest
from liger_kernel.transformers import functional as liger
from operators import IS_LARGE, floats, floats32, forward_and_backward, indices

ROWS, HIDDEN, VOCABULARY = (294912, 8192, 128256) if IS_LARGE else (64, 1024, 4096)
LOSS_ROWS = 20480 if IS_LARGE else ROWS
BATCH, HEADS, TIME, WIDTH = (9, 64, 32768, 128) if IS_LARGE else (2, 8, 64, 64)
SECTIONS = [WIDTH // 8, WIDTH * 3 // 16, WIDTH * 3 // 16]
IMAGES = (72, 512, 65536) if IS_LARGE else (4, 32, 256)
WINDOW = 2048 if IS_LARGE else TIME


def hidden(rows=ROWS):
    return floats(rows, HIDDEN)


def weight():
    return floats(HIDDEN)


def logits():
    return floats32(LOSS_ROWS, VOCABULARY)


def projection():
    return floats(VOCABULARY, HIDDEN)


def labels():
    return indices(VOCABULARY, LOSS_ROWS)


def heads(time=TIME):
    return floats(BATCH, HEADS, time, WIDTH)


OPERATORS = {
    "cross_entropy": lambda: (logits(), labels()),
    "fused_linear_cross_entropy": lambda: (hidden(LOSS_ROWS), projection(), labels()),
    "fused_linear_jsd": lambda: (hidden(LOSS_ROWS), projection(), hidden(LOSS_ROWS), projection()),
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
    "group_norm": lambda: (
        floats32(*IMAGES),
        floats32(IMAGES[1]),
        floats32(IMAGES[1]),
        IMAGES[1],
        8,
        1e-6,
    ),
    "rope": lambda: (heads(), heads(), floats(1, TIME, WIDTH), floats(1, TIME, WIDTH)),
    "qwen2vl_mrope": lambda: (heads(), heads(), *floats(2, 3, BATCH, TIME, WIDTH), SECTIONS),
    "multi_token_attention": lambda: (
        floats32(BATCH, HEADS, WINDOW, WINDOW),
        floats32(HEADS, HEADS, 1, 1),
    ),
    "fused_neighborhood_attention": lambda: (heads(WINDOW), heads(WINDOW), heads(WINDOW)),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operator(name):
    forward_and_backward(lambda: getattr(liger, f"liger_{name}")(*OPERATORS[name]()))
