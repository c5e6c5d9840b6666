"""A kernel for each safe rewrite that Liger does not need, at ragged sizes.

`fix_liger.py --save` and `gpu_rewrites.py` take this script as they take Liger's.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def scale_sequences(x, lengths, longest, heads, IS_VARLEN: tl.constexpr, BLOCK: tl.constexpr):
    first, batch, head = tl.program_id(0) * BLOCK, tl.program_id(1), tl.program_id(2)
    length = longest
    if IS_VARLEN:
        length = tl.load(lengths + batch)
        if first >= length:
            return
    rows = first + tl.arange(0, BLOCK)[:, None]
    x += ((batch * longest + rows) * heads + head) * 16 + tl.arange(0, 16)[None, :]
    tl.store(x, tl.load(x, rows < length) * 3, rows < length)


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    a_rows = rows % M
    b_cols = cols % N
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        ks = start + tl.arange(0, BK)
        left = tl.load(a + a_rows[:, None] * K + ks[None, :], ks[None, :] < K, other=0.0)
        right = tl.load(b + ks[:, None] * N + b_cols[None, :], ks[:, None] < K, other=0.0)
        total = tl.dot(left, right, total)
    inside = (rows[:, None] < M) & (cols[None, :] < N)
    tl.store(c + rows[:, None] * N + cols[None, :], total, inside)


@triton.jit
def leaky(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    v = tl.load(x + at, inside)
    tl.store(out + at, tl.where(inside & (v > 0), v, 0.1 * v), inside)


@triton.jit
def parity(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.arange(0, BLOCK) % 8, at < n)


@triton.jit
def inverse_rms(v, n):
    return tl.rsqrt(tl.sum(v * v) / n + 1e-6)


@triton.jit
def normed_softmax(x, out, n, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * n + cols, cols < n, other=0.0).to(tl.float32)
    logits = tl.where(cols < n, v * inverse_rms(v, n), -float("inf"))
    tl.store(out + tl.program_id(0) * n + cols, tl.softmax(logits), cols < n)


@triton.jit
def greedy(x, tokens, scores, n, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * n + cols, cols < n, other=-float("inf"))
    best, token = tl.max(v, 0, return_indices=True)
    tl.store(tokens + tl.program_id(0), token)
    tl.store(scores + tl.program_id(0), best)


def noise(*shape, dtype=torch.float32):
    return torch.randn(shape, device="cuda", dtype=dtype)


if __name__ == "__main__":
    lengths = torch.randint(4099, (9,), device="cuda", dtype=torch.int32)
    scale_sequences[(1025, 9, 31)](noise(9, 4099, 31, 16), lengths, 4099, 31, True, 4)
    a, b = noise(500, 130, dtype=torch.float16), noise(130, 300, dtype=torch.float16)
    matmul[(16, 10)](a, b, noise(500, 300), 500, 300, 130, 32, 32, 32)
    leaky[(977,)](noise(1_000_003), noise(1_000_003), 1_000_003, 1024)
    parity[(977,)](noise(1_000_003), noise(1_000_003), 1_000_003, 1024)
    normed_softmax[(64,)](noise(64, 50257), noise(64, 50257), 50257, 65536)
    tokens = torch.zeros(64, device="cuda", dtype=torch.int32)
    greedy[(64,)](noise(64, 50257, dtype=torch.float16), tokens, noise(64), 50257, 65536)
