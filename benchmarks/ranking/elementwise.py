"""Element-wise kernels, and those that only move data."""

import torch
import triton
import triton.language as tl
from sweep import product, rand, rand32, sweep
from triton import cdiv

LENGTHS = [(2**18,), (2**22,), (2**26,)]
OTHER_LENGTHS = [(3 * 2**17,), (5 * 2**20,), (3 * 2**24,)]
MATRICES = [(8192, 4096), (512, 1024), (65536, 96)]
BLOCKS = product(
    lambda B, num_warps: num_warps * 4096 >= B,
    B=(64, 256, 512, 1024, 4096, 16384),
    num_warps=(1, 2, 4, 8, 16),
)
TILES = product(
    lambda BM, BN, num_warps: 64 <= BM * BN <= num_warps * 4096,
    BM=(1, 8, 32, 128),
    BN=(8, 32, 128, 512),
    num_warps=(2, 4, 8),
)


def flat(N):
    return lambda config: (cdiv(N, config["B"]),)


def square(M, N):
    return lambda config: (cdiv(M, config["BM"]), cdiv(N, config["BN"]))


@triton.jit
def block(N, B: tl.constexpr):
    n = tl.program_id(0) * B + tl.arange(0, B)
    return n, n < N


@triton.jit
def tile(M, N, BM: tl.constexpr, BN: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    return m, n, (m < M) & (n < N)


@triton.jit
def plus(x, y, out, N, B: tl.constexpr):
    n, inside = block(N, B)
    tl.store(out + n, tl.load(x + n, inside) + tl.load(y + n, inside), inside)


@sweep(plus, BLOCKS, [*LENGTHS, (2**24 + 1,)])
def add(N):
    return (rand32(N), rand32(N), rand32(N), N), flat(N)


@triton.jit
def activate(x, bias, out, N, width, B: tl.constexpr):
    n, inside = block(N, B)
    value = tl.load(x + n, inside).to(tl.float32) + tl.load(bias + n % width, inside)
    tl.store(out + n, 0.5 * value * (1 + tl.erf(value * 0.7071)), inside)


@sweep(activate, BLOCKS, LENGTHS)
def bias_gelu(N):
    return (rand(N), rand(4096), rand(N), N, 4096), flat(N)


@triton.jit
def drop(x, out, N, B: tl.constexpr):
    n, inside = block(N, B)
    tl.store(out + n, tl.where(tl.rand(7, n) > 0.1, tl.load(x + n, inside) / 0.9, 0.0), inside)


@sweep(drop, [config for config in BLOCKS if config["B"] <= config["num_warps"] * 1024], LENGTHS)
def dropout(N):
    return (rand(N), rand(N), N), flat(N)


@triton.jit
def turn(x, out, M, N, BM: tl.constexpr, BN: tl.constexpr):
    m, n, inside = tile(M, N, BM, BN)
    tl.store(out + n * M + m, tl.load(x + m * N + n, inside), inside)


@sweep(turn, TILES, MATRICES)
def transpose(M, N):
    return (rand(M, N), rand(N, M), M, N), square(M, N)


@triton.jit
def gate(x, out, M, N, BM: tl.constexpr, BN: tl.constexpr):
    m, n, inside = tile(M, N, BM, BN)
    left = tl.load(x + m * 2 * N + n, inside).to(tl.float32)
    right = tl.load(x + m * 2 * N + N + n, inside)
    tl.store(out + m * N + n, left * tl.sigmoid(left) * right, inside)


@sweep(gate, TILES, [(4096, 11008), (64, 14336), (16384, 704)], held_out=True)
def swiglu(M, N):
    return (rand(M, 2 * N), rand(M, N), M, N), square(M, N)


@triton.jit
def rotate(x, cos, sin, out, H, BT: tl.constexpr, BH: tl.constexpr):
    token = tl.program_id(0) * BT + tl.arange(0, BT)[:, None, None]
    head, d = tl.program_id(1) * BH + tl.arange(0, BH)[None, :, None], tl.arange(0, 64)
    c, s = tl.load(cos + token * 64 + d), tl.load(sin + token * 64 + d)
    at = (token * H + head) * 128 + d
    low, high = tl.load(x + at), tl.load(x + at + 64)
    tl.store(out + at, low * c - high * s)
    tl.store(out + at + 64, high * c + low * s)


@sweep(
    rotate,
    product(BT=(1, 4, 16), BH=(1, 4, 8), num_warps=(1, 2, 4, 8)),
    [(8192, 32), (256, 32), (4096, 8)],
    held_out=True,
)
def rope(T, H):
    arguments = rand(T, H, 128), rand32(T, 64), rand32(T, 64), rand(T, H, 128), H
    return arguments, lambda config: (T // config["BT"], H // config["BH"])


@triton.jit
def step(p, g, m, v, new_m, new_v, out, N, B: tl.constexpr):
    n, inside = block(N, B)
    grad = tl.load(g + n, inside).to(tl.float32)
    mean = 0.9 * tl.load(m + n, inside) + 0.1 * grad
    square = 0.99 * tl.abs(tl.load(v + n, inside)) + 0.01 * grad * grad
    tl.store(new_m + n, mean, inside)
    tl.store(new_v + n, square, inside)
    tl.store(out + n, tl.load(p + n, inside) - 1e-3 * mean / (tl.sqrt(square) + 1e-8), inside)


@sweep(step, BLOCKS, OTHER_LENGTHS, held_out=True)
def adam(N):
    return (rand32(N), rand(N), *(rand32(N) for _ in range(5)), N), flat(N)


@triton.jit
def gather(table, ids, out, M, N, BM: tl.constexpr, BN: tl.constexpr):
    m, n, inside = tile(M, N, BM, BN)
    tl.store(out + m * N + n, tl.load(table + tl.load(ids + m, m < M, 0) * N + n, inside), inside)


@sweep(gather, TILES, [(8192, 4096), (1024, 768), (262144, 64)], held_out=True)
def embedding(M, N):
    return (rand(65536, N), torch.randint(65536, (M,)), rand(M, N), M, N), square(M, N)


@triton.jit
def quantize(x, scale, out, N, B: tl.constexpr, PROGRAMS: tl.constexpr):
    factor = tl.load(scale)
    for start in range(tl.program_id(0) * B, N, PROGRAMS * B):
        n = start + tl.arange(0, B)
        value = tl.clamp(tl.load(x + n, n < N) * factor, -448.0, 448.0)
        tl.store(out + n, value.to(tl.float8e4nv), n < N)


@sweep(
    quantize,
    product(B=(256, 1024, 4096), PROGRAMS=(132, 528, 2112), num_warps=(1, 2, 4, 8)),
    OTHER_LENGTHS,
    held_out=True,
)
def quantize_fp8(N):
    arguments = rand(N), rand32(1), rand(N, dtype=torch.float8_e4m3fn), N
    return arguments, lambda config: (config["PROGRAMS"],)
