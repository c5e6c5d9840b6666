"""FlagGems' operators. They replace ATen's, so the backward ones are called by name."""

import os

import pytest
from operators import floats, indices

os.environ["GEMS_VENDOR"] = "nvidia"

import flag_gems as gems


def matrix():
    return floats(128, 1024, grad=False).float()


def row():
    return matrix()[0]


def half(*shape):
    return floats(*shape, grad=False)


OPERATORS = {
    **dict.fromkeys(("abs", "exp", "gelu", "sigmoid", "silu", "tanh", "triu"), lambda: (matrix(),)),
    **dict.fromkeys(("all", "argmax", "max", "mean", "prod", "sum"), lambda: (matrix(),)),
    **dict.fromkeys(("add", "pow_tensor_tensor", "gelu_backward"), lambda: (matrix(), matrix())),
    **dict.fromkeys(("silu_backward", "mse_loss"), lambda: (matrix(), matrix())),
    **dict.fromkeys(("softmax", "log_softmax", "cumsum", "max_dim"), lambda: (matrix(), 1)),
    **dict.fromkeys(("amax", "sum_dim", "mean_dim", "var_mean"), lambda: (matrix(), [1])),
    "softmax_backward": lambda: (matrix(), matrix(), 1, matrix().dtype),
    "log_softmax_backward": lambda: (matrix(), matrix(), 1, matrix().dtype),
    "layer_norm": lambda: (matrix(), [1024], row(), row()),
    "rms_norm": lambda: (matrix(), [1024], row()),
    "vector_norm": lambda: (matrix(), 2, [1]),
    "mm": lambda: (half(256, 256), half(256, 256)),
    "bmm": lambda: (half(2, 256, 256), half(2, 256, 256)),
    "addmm": lambda: (half(256), half(256, 256), half(256, 256)),
    "mv": lambda: (matrix(), row()),
    "embedding": lambda: (matrix(), indices(128, 64)),
    "embedding_backward": lambda: (matrix(), indices(128, 128), 128),
    "index_select": lambda: (matrix(), 0, indices(128, 64)),
    "gather": lambda: (matrix(), 1, indices(1024, 128, 64)),
    "dropout": lambda: (matrix(), 0.1, True),
    "masked_fill": lambda: (matrix(), matrix() > 0.5, 0.0),
    "nll_loss_forward": lambda: (matrix(), indices(1024, 128)),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operator(name):
    getattr(gems, name)(*OPERATORS[name]())
