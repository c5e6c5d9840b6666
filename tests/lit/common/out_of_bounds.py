# RUN: tritonpipe check %s -t cuda:90 --until out-of-bounds --select out-of-bounds --verify-findings

import torch
import triton
import triton.language as tl


def empty(*shape, dtype=torch.float32):
    return torch.empty(*shape, dtype=dtype, device="cuda")


x, buffer, cache, index = empty(1000), empty(4096), empty(8, 256), empty(1000, dtype=torch.int32)


@triton.jit
def no_mask(x, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    # expected-error@+1[out-of-bounds]
    tl.store(x + i, 0.0)


@triton.jit
def one_too_many(x, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.atomic_add(x + i, 1.0, mask=i <= n)  # expected-error[out-of-bounds]


@triton.jit
def masked(x, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    after = tl.load(x + tl.minimum(i + 1, n - 1)) + tl.load(x + i % n)
    before = tl.load(x + tl.where(i > 0, i - 1, 0), mask=~(i >= n))
    tl.store(x + (n - 1 - i), before + after, mask=i < n)


no_mask[(4,)](x, 256)
one_too_many[(4,)](x, 1000, 256)
masked[(4,)](x, 1000, 256)


@triton.jit
def guarded_too_late(x, n, B: tl.constexpr):
    i = tl.arange(0, B)
    v = tl.where(i < n, tl.load(x + i) * 2, 0)  # expected-error[out-of-bounds]
    tl.store(x, tl.sum(v))


guarded_too_late[(1,)](x, 1000, 1024)


@triton.jit
def in_a_slice(x, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(x + i, 0.0)  # expected-error[out-of-bounds]


@triton.jit
def in_sliced_rows(x, stride, B: tl.constexpr):
    at = tl.program_id(0) * stride + tl.arange(0, B)
    tl.store(x + at, 0.0)  # expected-error[out-of-bounds]


@triton.jit
def from_a_base(x, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(x + i, 0.0)  # expected-note[not-checked] {{may be meant}}


@triton.jit
def halo(x, y, n, B: tl.constexpr):
    i = tl.arange(0, B)
    left = tl.load(x + i - 1, mask=i < n)  # expected-note[not-checked]
    right = tl.load(x + i + 1, mask=i < n)  # expected-note[not-checked]
    tl.store(y + i, left + right, mask=i < n)


in_a_slice[(4,)](buffer[:1000], 256)
in_sliced_rows[(8,)](cache[:, :100], 256, 128)
from_a_base[(8,)](cache[0], 256)
from_a_base[(1,)](cache[0], 2048)
halo[(1,)](buffer[1:1001], x, 1000, 1024)


@triton.jit
def matmul(a, b, c, M, N, K, B: tl.constexpr, G: tl.constexpr, MASK_K: tl.constexpr):
    pid, tiles_m, tiles_n = tl.program_id(0), tl.cdiv(M, B), tl.cdiv(N, B)
    first = pid // (G * tiles_n) * G
    size = min(tiles_m - first, G)
    m = (first + pid % (G * tiles_n) % size) * B + tl.arange(0, B)
    n = pid % (G * tiles_n) // size * B + tl.arange(0, B)
    k = tl.arange(0, B)
    a += (m % M)[:, None] * K + k[None, :]
    b += k[:, None] * N + (n % N)[None, :]
    total = tl.zeros((B, B), tl.float32)
    for step in range(tl.cdiv(K, B)):
        left = tl.load(a, mask=k[None, :] < K - step * B, other=0.0)
        if MASK_K:  # noqa: SIM108
            right = tl.load(b, mask=k[:, None] < K - step * B, other=0.0)
        else:
            right = tl.load(b)  # expected-error[out-of-bounds]
        total = tl.dot(left, right, total)
        a += B
        b += B * N
    tl.store(c + m[:, None] * N + n[None, :], total, mask=(m[:, None] < M) & (n[None, :] < N))


for mask_k in (True, False):
    operands = empty(9000, 5000), empty(5000, 7000), empty(9000, 7000)
    matmul[(282 * 219,)](*operands, 9000, 7000, 5000, 32, 8, mask_k)


@triton.jit
def one_of_many(x, n):
    if tl.program_id(0) % 777 == 500 and tl.program_id(1) == 3:
        tl.store(x + tl.program_id(0) // 777, 0.0)  # expected-error[out-of-bounds]
    if tl.program_id(0) >= n:
        return
    tl.store(x + tl.program_id(0), 1.0)


one_of_many[(10**6, 8)](x, 1000)


@triton.jit(noinline=True)
def clear(x, at):
    tl.store(x + at, 0.0)  # expected-error[out-of-bounds]


@triton.jit
def in_a_while(x, n):
    at = tl.program_id(0)
    while at < n:
        tl.store(x + at, 1.0)
        clear(x, at + 1)
        at += tl.num_programs(0)


in_a_while[(7,)](x, 1000)


@triton.jit
def on_data(x, index, n, B: tl.constexpr):
    i = tl.arange(0, B)
    at = tl.load(index + i, mask=i < n, other=0)
    tl.store(x + at, 0.0)  # expected-note[not-checked] {{known only when the kernel runs}}
    tl.store(x + i, 0.0, mask=i < tl.load(index))  # expected-note[not-checked]
    tl.store(x + at, 1.0, mask=(at >= 0) & (at < n))
    tl.store(x + i, 2.0, mask=at != 0)
    tl.store(x + n + (at & 7), 3.0)  # expected-error[out-of-bounds]


on_data[(1,)](x, index, 1000, 1024)


@triton.jit
def described(x, rows, B: tl.constexpr):
    tiles = tl.make_tensor_descriptor(x, [rows, 256], [256, 1], [B, B])
    tiles.store([0, tl.program_id(0) * B], tiles.load([0, 240]))


triton.set_allocator(lambda size, alignment, stream: empty(size, dtype=torch.int8))
described[(9,)](cache, 8, 32)
