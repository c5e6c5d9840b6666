"""Kernels that between them use loops, tl.dot, reductions, helpers and libdevice."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def matmul(a, b, c, N, K, stride, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    inner = tl.arange(0, BLOCK)
    left = a + rows[:, None] * K + inner[None, :] * stride
    right = b + inner[:, None] * N + columns[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for _ in range(0, K, BLOCK):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += BLOCK
        right += BLOCK * N
    tl.store(c + rows[:, None] * N + columns[None, :], total.to(tl.float16))


@triton.jit
def normalised(values):
    shifted = tl.exp(values - tl.max(values, 0))
    return shifted / tl.sum(shifted, 0)


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * n + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < n
    row = tl.load(x + offsets, mask=inside, other=-float("inf"))
    tl.store(out + offsets, normalised(row), mask=inside)


@triton.jit
def squash(x, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    tl.store(x + offsets, libdevice.tanh(tl.load(x + offsets)))
