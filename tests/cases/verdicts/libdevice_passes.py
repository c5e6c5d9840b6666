import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def root(x):
    i = tl.arange(0, 64)
    tl.store(x + i, libdevice.rsqrt(tl.load(x + i)))


root[(1,)](torch.ones(64, device="cuda"))
