"""The same operators of Liger on a machine with an NPU, where it takes its Ascend back end."""

import pytest
import torch_npu  # noqa: F401
from liger_operators import OPERATORS, forward_and_backward, liger


@pytest.mark.parametrize("name", OPERATORS)
def test_operator(name):
    forward_and_backward(lambda: getattr(liger, f"liger_{name}")(*OPERATORS[name]()))
