"""Kernels that break a GPU's limits."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    n = tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        left = tl.load(a + m[:, None] * K + k[None, :])
        total += tl.dot(left, tl.load(b + k[:, None] * 1024 + n[None, :]))
    tl.store(c + m[:, None] * 1024 + n[None, :], total)


@triton.jit
def centre(x, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(x + i)
    tl.store(out + i, row - tl.max(row))
