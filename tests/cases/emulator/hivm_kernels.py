"""Kernels whose HIVM is right. Between them they have every family of operations."""

import triton
import triton.language as tl
from triton.language.extra.ascend import libdevice


@triton.jit
def scaled_sum(x, y, out, n, scale, BLOCK: tl.constexpr, STEP: tl.constexpr):
    for start in range(0, BLOCK, STEP):
        i = tl.program_id(0) * BLOCK + start + tl.arange(0, STEP)
        tl.store(out + i, tl.load(x + i, i < n) * scale + tl.load(y + i, i < n), i < n)


@triton.jit
def floats(x, y, out, N: tl.constexpr):
    i = tl.arange(0, N)
    a, b = tl.load(x + i), tl.load(y + i)
    tl.store(out + i, a / b - tl.abs(a))
    tl.store(out + N + i, tl.exp(a) + tl.log(tl.abs(b)) + tl.sqrt(a * a))
    tl.store(out + 2 * N + i, tl.where((a > b) | ~(a <= 0), tl.maximum(a, b), -a))
    tl.store(out + 3 * N + i, tl.floor(a * 4) + tl.ceil(b * 4) + libdevice.round(a * 2))
    tl.store(out + 4 * N + i, a.to(tl.bfloat16).to(tl.float32) + b.to(tl.float16))


@triton.jit
def integers(x, y, out, narrow, wide, N: tl.constexpr):
    i = tl.arange(0, N)
    a, b = tl.load(x + i), tl.load(y + i)
    tl.store(out + i, a * b + (a >> 3) - (b << 2))
    tl.store(out + N + i, (a ^ b) & ~a | tl.minimum(a, b))
    tl.store(out + 2 * N + i, a % (b & 255 | 1))
    tl.store(narrow + i, a.to(tl.int8))
    tl.store(wide + i, tl.where(a < b, a.to(tl.int64) * b, -1))


@triton.jit
def reductions(x, sums, positions, scans, M: tl.constexpr, N: tl.constexpr):
    rows, columns = tl.arange(0, M), tl.arange(0, N)
    tile = rows[:, None] * N + columns[None, :]
    a = tl.load(x + tile)
    tl.store(sums + rows, tl.sum(a, 1))
    tl.store(sums + M + columns, tl.max(a, 0))
    tl.store(positions + rows, tl.argmax(a, 1))
    tl.store(positions + M + columns, tl.argmin(a, 0))
    tl.store(scans + tile, tl.cumsum(a, 0, reverse=True))
    tl.store(scans + M * N + tile, tl.sort(a, 1, descending=True))
    tl.store(scans + 2 * M * N + tile, tl.cumsum(a, 1))


@triton.jit
def wide_sums(x, out, N: tl.constexpr):
    i = tl.arange(0, N)
    squares = tl.load(x + i) * tl.load(x + i)
    tl.store(out + i, squares)
    tl.store(out + N + i, tl.sum(squares, 0))


@triton.jit
def moves(x, indices, out, M: tl.constexpr, N: tl.constexpr):
    tile = tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]
    a = tl.load(x + tile)
    tl.store(out + tl.arange(0, N)[:, None] * M + tl.arange(0, M)[None, :], tl.trans(a))
    tl.store(out + M * N + tile, tl.flip(a, 1))
    tl.store(out + 2 * M * N + tile, tl.gather(a, tl.load(indices + tile), 1))
    even, odd = tl.split(tl.reshape(tl.load(x + tl.arange(0, M * N)), (M * N // 2, 2)))
    tl.store(out + 3 * M * N + tl.arange(0, M * N), tl.interleave(odd, even))


@triton.jit
def windows(x, indices, out, low, high, stride, M: tl.constexpr, N: tl.constexpr):
    rows, columns = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    tile = rows * N + columns
    inside = (columns >= low) & (columns < high)
    tl.store(out + tile, tl.load(x + rows * stride + columns, inside, other=7))
    tl.store(out + M * N + tile, tl.load(x + rows * stride + columns * 2))
    tl.store(out + 2 * M * N + tile, tl.load(x + tl.load(indices + tile)))


@triton.jit
def program_ids(out):
    x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    place = (x * tl.num_programs(1) + y) * tl.num_programs(2) + z
    tl.store(out + place, x * 100 + y * 10 + z)


@triton.jit
def atomics(x, total, most, bits, N: tl.constexpr):
    i = tl.arange(0, N)
    a = tl.load(x + tl.program_id(0) * N + i)
    tl.atomic_add(total + i, a)
    tl.atomic_max(most + i, a)
    tl.atomic_xor(bits + i, a)


@triton.jit
def exchange(shared, out, N: tl.constexpr):
    """Each program reads what the next one wrote before the barrier."""
    i, program = tl.arange(0, N), tl.program_id(0)
    tl.store(shared + program * N + i, i + program * N)
    tl.sync_block_all("all_vector", 3)
    following = (program + 1) % tl.num_programs(0)
    tl.store(out + program * N + i, tl.load(shared + following * N + i))


@triton.jit
def talkative(x, N: tl.constexpr):
    a = tl.load(x + tl.arange(0, N))
    tl.device_print("a", a)
    tl.device_assert(a > 0, "a must be positive")


@triton.jit
def matmul(a, b, out, M, N, K, BLOCK: tl.constexpr):
    rows = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[:, None]
    columns = (tl.program_id(1) * BLOCK + tl.arange(0, BLOCK))[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.int32 if a.dtype.element_ty == tl.int8 else tl.float32)
    for start in range(0, K, BLOCK):
        k = start + tl.arange(0, BLOCK)
        left = tl.load(a + rows * K + k[None, :], (rows < M) & (k[None, :] < K), other=0)
        right = tl.load(b + k[:, None] * N + columns, (k[:, None] < K) & (columns < N), other=0)
        total += tl.dot(left, right)
    tl.store(out + rows * N + columns, total.to(out.dtype.element_ty), (rows < M) & (columns < N))


@triton.jit
def linear(a, b, bias, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """Both matrices are stored transposed."""
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    left = tl.trans(tl.load(a + k[:, None] * M + m[None, :]))
    right = tl.trans(tl.load(b + n[:, None] * K + k[None, :]))
    result = tl.dot(left, right) + tl.load(bias + n)[None, :]
    tl.store(out + m[:, None] * N + n[None, :], result)


@triton.jit
def attention(q, k, v, out, length, BLOCK: tl.constexpr, HEAD: tl.constexpr):
    head, features = tl.program_id(1) * length * HEAD, tl.arange(0, HEAD)[None, :]
    rows = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[:, None]
    queries = tl.load(q + head + rows * HEAD + features)
    most = tl.full((BLOCK,), float("-inf"), tl.float32)
    total, mixed = tl.zeros((BLOCK,), tl.float32), tl.zeros((BLOCK, HEAD), tl.float32)
    for start in range(0, length, BLOCK):
        tile = head + (start + tl.arange(0, BLOCK))[:, None] * HEAD + features
        scores = tl.dot(queries, tl.trans(tl.load(k + tile))) * 0.25
        new_most = tl.maximum(most, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_most[:, None]), tl.exp(most - new_most)
        mixed = mixed * decay[:, None] + tl.dot(weights.to(tl.float16), tl.load(v + tile))
        total, most = total * decay + tl.sum(weights, 1), new_most
    tl.store(out + head + rows * HEAD + features, mixed / total[:, None])
