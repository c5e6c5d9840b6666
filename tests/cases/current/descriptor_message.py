# Triton takes lists as the arguments of a helper, and triton-ascend 3.2 does not.
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def describe(p, shape, strides, block):
    return tl.make_tensor_descriptor(p, shape, strides, block)


@triton.jit
def copy(x, n, B: tl.constexpr):
    d = describe(x, [n, B], [B, 1], [B, B])
    d.store([0, 0], d.load([0, 0]) * 2)


copy[(1,)](torch.zeros(64, 64, device="cuda"), 64, 64)
