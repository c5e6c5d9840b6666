"""What references.py takes from another module."""

import triton
import triton.language as tl

SHIFT = tl.constexpr(3)


@triton.jit
def twice(v):
    return v + v + SHIFT


@triton.jit(noinline=True)
def mark(out):
    tl.store(out, 1.0)
