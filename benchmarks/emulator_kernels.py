"""The kernels that `emulator_speed.py` times, written as in most model code."""

import triton
import triton.language as tl


@triton.jit
def softmax(x, out, stride, columns, BLOCK: tl.constexpr):
    row, offsets = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * stride + offsets, mask=offsets < columns, other=float("-inf"))
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(out + row * stride + offsets, powers / tl.sum(powers, 0), mask=offsets < columns)


@triton.jit
def matmul(a, b, out, M, N, K, BLOCK: tl.constexpr, BLOCK_K: tl.constexpr):
    tiles = tl.cdiv(N, BLOCK)
    rows = tl.program_id(0) // tiles * BLOCK + tl.arange(0, BLOCK)
    columns = tl.program_id(0) % tiles * BLOCK + tl.arange(0, BLOCK)
    inner = tl.arange(0, BLOCK_K)
    left = a + (rows[:, None] * K + inner[None, :])
    right = b + (inner[:, None] * N + columns[None, :])
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, K, BLOCK_K):
        x = tl.load(left, mask=inner[None, :] < K - start, other=0.0)
        y = tl.load(right, mask=inner[:, None] < K - start, other=0.0)
        total = tl.dot(x, y, total)
        left += BLOCK_K
        right += BLOCK_K * N
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(out + rows[:, None] * N + columns[None, :], total.to(tl.float16), mask=inside)


@triton.jit
def attention(q, k, v, out, length, scale, BLOCK: tl.constexpr, HEAD: tl.constexpr):
    """Causal, so that programs differ in their number of trips."""
    head = tl.program_id(1) * length * HEAD
    rows, features = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, HEAD)
    queries = tl.load(q + head + rows[:, None] * HEAD + features[None, :])
    most = tl.full((BLOCK,), float("-inf"), tl.float32)
    total, mixed = tl.zeros((BLOCK,), tl.float32), tl.zeros((BLOCK, HEAD), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        keys = tl.load(k + head + columns[:, None] * HEAD + features[None, :])
        scores = tl.dot(queries, tl.trans(keys)) * scale
        scores = tl.where(rows[:, None] >= columns[None, :], scores, -1e6)
        new_most = tl.maximum(most, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_most[:, None]), tl.exp(most - new_most)
        values = tl.load(v + head + columns[:, None] * HEAD + features[None, :])
        mixed = tl.dot(weights.to(tl.float16), values, mixed * decay[:, None])
        total, most = total * decay + tl.sum(weights, 1), new_most
    result = (mixed / total[:, None]).to(tl.float16)
    tl.store(out + head + rows[:, None] * HEAD + features[None, :], result)
