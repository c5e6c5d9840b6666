"""What the three lists of operators share."""

import os

import torch
from torch.utils._pytree import tree_leaves

DEVICE = "cuda" if torch.cuda.is_available() else "npu"

IS_LARGE = os.environ.get("SURVEY_SIZES") == "large"
"""Whether to use a large model's sizes, at which the main tensors pass 2**31 elements."""


def floats(*shape, dtype=torch.bfloat16, grad=True):
    return torch.rand(*shape, dtype=dtype, device=DEVICE, requires_grad=grad)


def floats32(*shape, grad=True):
    return floats(*shape, dtype=torch.float32, grad=grad)


def indices(limit, *shape):
    return torch.randint(0, limit, shape, device=DEVICE)


def forward_and_backward(call):
    outputs = [leaf for leaf in tree_leaves(call()) if getattr(leaf, "requires_grad", False)]
    if outputs:
        torch.autograd.backward(outputs, [torch.rand_like(output) for output in outputs])
