"""The same operators of Liger on a machine with an NPU, where it takes its Ascend back end.

Liger finds the NPU through transformers, so that has to be installed.
"""

import pytest
import torch_npu  # noqa: F401
from liger_kernel.utils import infer_device
from liger_operators import OPERATORS, forward_and_backward, liger

if infer_device() != "npu":
    raise RuntimeError("Liger did not find the NPU, and would take its GPU kernels")


@pytest.mark.parametrize("name", OPERATORS)
def test_operator(name):
    forward_and_backward(lambda: getattr(liger, f"liger_{name}")(*OPERATORS[name]()))
