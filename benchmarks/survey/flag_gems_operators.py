"""FlagGems' operators. They replace ATen's, so the backward ones are called by name."""

import os

import pytest
from operators import IS_LARGE, floats, indices

os.environ["GEMS_VENDOR"] = "nvidia"

import flag_gems as gems

ROWS, COLUMNS = (294912, 8192) if IS_LARGE else (128, 1024)
M, N, K = (ROWS, 28672, 8192) if IS_LARGE else (256, 256, 256)


def matrix():
    return floats(ROWS, COLUMNS, grad=False).float()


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
    "layer_norm": lambda: (matrix(), [COLUMNS], row(), row()),
    "rms_norm": lambda: (matrix(), [COLUMNS], row()),
    "vector_norm": lambda: (matrix(), 2, [1]),
    "mm": lambda: (half(M, K), half(K, N)),
    "bmm": lambda: (half(2, M, K), half(2, K, N)),
    "addmm": lambda: (half(N), half(M, K), half(K, N)),
    "mv": lambda: (matrix(), row()),
    "embedding": lambda: (matrix(), indices(ROWS, ROWS // 2)),
    "embedding_backward": lambda: (matrix(), indices(ROWS, ROWS), ROWS),
    "index_select": lambda: (matrix(), 0, indices(ROWS, ROWS // 2)),
    "gather": lambda: (matrix(), 1, indices(COLUMNS, ROWS, 64)),
    "dropout": lambda: (matrix(), 0.1, True),
    "masked_fill": lambda: (matrix(), matrix() > 0.5, 0.0),
    "nll_loss_forward": lambda: (matrix(), indices(COLUMNS, ROWS)),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operator(name):
    getattr(gems, name)(*OPERATORS[name]())
