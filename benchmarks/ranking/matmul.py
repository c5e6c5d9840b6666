"""Matrix products."""

import torch
import triton
import triton.language as tl
from sweep import product, rand, rand32, sweep
from triton import cdiv

SIZES = [(4096, 4096, 4096), (1024, 1024, 1024), (8192, 1536, 512), (256, 8192, 4096)]


def tiles(BM=(32, 64, 128, 256), BN=(64, 128, 256), BK=(32, 64), num_stages=(2, 4), **more):
    """Leaves out those whose accumulator alone fills a thread's registers."""
    axes = {"BM": BM, "BN": BN, "BK": BK, "num_warps": (4, 8), "num_stages": num_stages}
    return product(lambda BM, BN, num_warps, **_: num_warps * 4096 >= BM * BN, **axes | more)


def flat(M, N):
    return lambda c: (cdiv(M, c["BM"]) * cdiv(N, c["BN"]),)


def square(M, N, *rest):
    return lambda c: (cdiv(M, c["BM"]), cdiv(N, c["BN"]), *rest)


@triton.jit
def grouped_tile(tile, M, N, BM: tl.constexpr, BN: tl.constexpr):
    across = 8 * tl.cdiv(N, BN)
    first = tile // across * 8
    height = min(tl.cdiv(M, BM) - first, 8)
    return (first + tile % across % height) * BM, tile % across // height * BN


@triton.jit
def grouped(a, b, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    top, left = grouped_tile(tl.program_id(0), M, N, BM, BN)
    m, n, k = top + tl.arange(0, BM)[:, None], left + tl.arange(0, BN)[None, :], tl.arange(0, BK)
    a += m % M * K + k[None, :]
    b += k[:, None] * N + n % N
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(K, BK)):
        inside = k < K - step * BK
        acc = tl.dot(tl.load(a, inside[None, :], 0.0), tl.load(b, inside[:, None], 0.0), acc)
        a += BK
        b += BK * N
    tl.store(out + m * N + n, acc, (m < M) & (n < N))


@sweep(grouped, tiles(BK=(32, 64, 128), num_stages=(1, 2, 3, 5)), [*SIZES, (32, 4096, 4096)])
def matmul_fp16(M, N, K):
    return (rand(M, K), rand(K, N), rand(M, N), M, N, K), flat(M, N)


@sweep(grouped, tiles(BM=(32, 64, 128), BN=(32, 64, 128), BK=(16, 32), num_stages=(3,)), SIZES[1:])
def matmul_tf32(M, N, K):
    return (rand32(M, K), rand32(K, N), rand32(M, N), M, N, K), flat(M, N)


@triton.jit
def linear(a, w, bias, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        acc = tl.dot(tl.load(a + m * K + k[None, :]), tl.load(w + n * K + k[:, None]), acc)
    acc += tl.load(bias + n)
    tl.store(out + m * N + n, acc * tl.sigmoid(1.702 * acc))


@sweep(linear, tiles(BK=(64, 128), num_stages=(3, 4)), SIZES)
def linear_gelu(M, N, K):
    return (rand(M, K), rand(N, K), rand(N), rand(M, N), M, N, K), square(M, N)


@triton.jit
def split(
    a, b, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, S: tl.constexpr
):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for start in range(tl.program_id(2) * BK, K, BK * S):
        k = start + tl.arange(0, BK)
        left = tl.load(a + m * K + k[None, :], m < M, 0.0)
        acc = tl.dot(left, tl.load(b + k[:, None] * N + n), acc)
    tl.atomic_add(out + m * N + n, acc, m < M, sem="relaxed")


@sweep(
    split,
    tiles((16, 64), (32, 128), (64, 128), (2, 4), S=(1, 4, 16), num_warps=(4,)),
    [(16, 4096, 4096), (128, 512, 16384), (64, 8192, 8192)],
)
def split_k(M, N, K):
    arguments = rand(M, K), rand(K, N), rand32(M, N), M, N, K
    return arguments, lambda c: square(M, N, c["S"])(c)


@triton.jit
def batched(a, b, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    batch = tl.program_id(2)
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        left = tl.load(a + (batch * M + m) * K + k[None, :], m < M, 0.0)
        acc = tl.dot(left, tl.load(b + (batch * K + k[:, None]) * N + n, n < N, 0.0), acc)
    tl.store(out + (batch * M + m) * N + n, acc, (m < M) & (n < N))


@sweep(
    batched,
    tiles((16, 32, 64, 128), (32, 64, 128), num_stages=(3,), num_warps=(2, 4, 8)),
    [(64, 512, 512, 64), (256, 96, 96, 256), (16, 1024, 128, 1024)],
)
def batched_matmul(B, M, N, K):
    return (rand(B, M, K), rand(B, K, N), rand(B, M, N), M, N, K), square(M, N, B)


@triton.jit
def persistent(a, b, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BM, BK])
    right = tl.make_tensor_descriptor(b, [N, K], [K, 1], [BN, BK])
    result = tl.make_tensor_descriptor(out, [M, N], [N, 1], [BM, BN])
    for tile in range(tl.program_id(0), tl.cdiv(M, BM) * tl.cdiv(N, BN), tl.num_programs(0)):
        m, n = grouped_tile(tile, M, N, BM, BN)
        acc = tl.zeros((BM, BN), tl.float32)
        for k in range(0, K, BK):
            acc = tl.dot(left.load([m, k]), right.load([n, k]).T, acc)
        result.store([m, n], acc.to(tl.float16))


@sweep(persistent, tiles((64, 128, 256), BK=(64, 128)), SIZES)
def persistent_tma(M, N, K):
    arguments = rand(M, K), rand(N, K), rand(M, N), M, N, K
    return arguments, lambda c: (min(132, *flat(M, N)(c)),)


@triton.jit
def scaled(a, w, sa, sw, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    top, left = grouped_tile(tl.program_id(0), M, N, BM, BN)
    m, n = top + tl.arange(0, BM)[:, None], left + tl.arange(0, BN)[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        acc = tl.dot(tl.load(a + m * K + k[None, :]), tl.load(w + n * K + k[:, None]), acc)
    tl.store(out + m * N + n, acc * tl.load(sa + m) * tl.load(sw + n))


OTHER_SIZES = [(2048, 7168, 2048), (512, 2048, 8192), (16384, 1024, 1024), (768, 768, 768)]


@sweep(scaled, tiles(BK=(64, 128)), OTHER_SIZES, held_out=True)
def scaled_fp8(M, N, K):
    a, w = (rand(rows, K, dtype=torch.float8_e4m3fn) for rows in (M, N))
    return (a, w, rand32(M), rand32(N), rand(M, N), M, N, K), flat(M, N)


@triton.jit
def gated(a, gate, up, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    n = tl.program_id(0) % tl.cdiv(N, BN) * BN + tl.arange(0, BN)[None, :]
    m = tl.program_id(0) // tl.cdiv(N, BN) * BM + tl.arange(0, BM)[:, None]
    first, second = tl.zeros((BM, BN), tl.float32), tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        x = tl.load(a + m * K + k[None, :])
        first = tl.dot(x, tl.load(gate + k[:, None] * N + n), first)
        second = tl.dot(x, tl.load(up + k[:, None] * N + n), second)
    tl.store(out + m * N + n, first * tl.sigmoid(first) * second)


@sweep(gated, tiles((32, 64, 128), (32, 64, 128)), OTHER_SIZES, held_out=True)
def gated_mlp(M, N, K):
    shapes = (M, K), (K, N), (K, N), (M, N)
    return (*(rand(*shape, dtype=torch.bfloat16) for shape in shapes), M, N, K), flat(M, N)


@triton.jit
def dequantize(a, w, scale, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        weights = tl.load(w + k[:, None] * N + n).to(tl.float16)
        weights *= tl.load(scale + start // 128 * N + n)
        acc = tl.dot(tl.load(a + m * K + k[None, :], m < M, 0.0), weights, acc)
    tl.store(out + m * N + n, acc, m < M)


@sweep(
    dequantize,
    tiles((16, 64, 128), (32, 64, 128), (64, 128)),
    [(16, 8192, 8192), (128, 14336, 4096), (2048, 4096, 4096)],
    held_out=True,
)
def int8_weights(M, N, K):
    weights = rand(K, N, dtype=torch.int8)
    return (rand(M, K), weights, rand(K // 128, N), rand(M, N), M, N, K), square(M, N)


@triton.jit
def convolve(x, w, out, M, N, C, SIDE, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    row, column = m // SIDE % SIDE, m % SIDE
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(9 * (C // BK)):
        tap, k = step % 9, step // 9 * BK + tl.arange(0, BK)
        dy, dx = tap // 3 - 1, tap % 3 - 1
        inside = (row + dy >= 0) & (row + dy < SIDE) & (column + dx >= 0) & (column + dx < SIDE)
        pixels = tl.load(x + (m + dy * SIDE + dx) * C + k[None, :], inside, 0.0)
        acc = tl.dot(pixels, tl.load(w + (tap * C + k[:, None]) * N + n), acc)
    tl.store(out + m * N + n, acc)


@sweep(
    convolve,
    tiles((64, 128, 256), (32, 64, 128), num_stages=(2, 3)),
    [(32, 64, 64, 128), (32, 32, 256, 256), (8, 16, 512, 512)],
    held_out=True,
)
def convolution(B, side, C, N):
    M = B * side * side
    return (rand(B, side, side, C), rand(9, C, N), rand(M, N), M, N, C, side), square(M, N)


@triton.jit
def transposed(dy, x, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    acc = tl.load(out + m[:, None] * N + n)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)[:, None]
        acc = tl.dot(tl.load(dy + k * M + m[None, :]).T, tl.load(x + k * N + n), acc)
    tl.store(out + m[:, None] * N + n, acc)


@sweep(
    transposed,
    tiles(num_stages=(3, 5)),
    [(1024, 1024, 16384), (3072, 768, 8192), (4096, 4096, 2048)],
    held_out=True,
)
def weight_gradient(M, N, K):
    return (rand(K, M), rand(K, N), rand32(M, N), M, N, K), square(M, N)
