"""Index arithmetic that is slow on Ascend. The first three kernels can be rewritten safely."""

import torch
import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    a_rows = rows % M
    b_cols = (tl.program_id(1) * BN + tl.arange(0, BN)) % N
    inner = tl.arange(0, BK)
    a_tile = a + a_rows[:, None] * K + inner[None, :]
    b_tile = b + inner[:, None] * N + b_cols[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        left = tl.load(a_tile, mask=inner[None, :] < K - k, other=0.0)
        total += tl.dot(left, tl.load(b_tile, mask=inner[:, None] < K - k, other=0.0))
        a_tile += BK
        b_tile += BK * N
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    inside = (rows[:, None] < M) & (cols[None, :] < N)
    tl.store(c + rows[:, None] * N + cols[None, :], total, inside)


@triton.jit
def wide_mask(x, out, n, B: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * B
    offsets = start + tl.arange(0, B)
    inside = offsets < n
    v = tl.where(inside, tl.load(x + offsets, inside), 1.0)
    tl.store(out + tl.program_id(0), tl.sum(v))


@triton.jit
def one_hot(labels, out, n, B: tl.constexpr):
    label = tl.load(labels + tl.program_id(0))
    for start in range(0, n, B):
        cols = start + tl.arange(0, B)
        tl.store(out + tl.program_id(0) * n + cols, tl.where(cols == label, 1.0, 0.0), cols < n)


@triton.jit
def repeat(x, out, n, total, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + i, tl.load(x + i % n), i < total)


if __name__ == "__main__":
    a, b = (torch.randn(shape, device="cuda").half() for shape in ((100, 70), (70, 90)))
    matmul[(2, 2)](a, b, torch.zeros(100, 90, device="cuda"), 100, 90, 70, 64, 64, 32)
    x = torch.randn(5000, device="cuda")
    wide_mask[(5,)](x, torch.zeros(5, device="cuda"), 5000, 1024)
    labels = torch.tensor([0, 1023, 1024, 2999, -100, 2**32 + 5], dtype=torch.int64, device="cuda")
    one_hot[(6,)](labels, torch.zeros(6, 3000, device="cuda"), 3000, 1024)
    repeat[(5,)](x, torch.zeros(5000, device="cuda"), 300, 5000, 1024)
