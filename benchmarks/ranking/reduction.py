"""Reductions and scans over an M x N matrix."""

import triton
import triton.language as tl
from sweep import product, rand, rand32, sweep
from triton import cdiv

SIZES = [(4096, 4096), (32768, 768), (128, 131072), (512, 2048)]
OTHER_SIZES = [(8192, 5120), (65536, 256), (64, 65536), (1024, 1024)]
WARPS = (1, 2, 4, 8, 16)
BLOCKS = product(
    lambda B, num_warps: num_warps * 4096 >= B,
    B=(128, 512, 1024, 2048, 4096, 16384),
    num_warps=(*WARPS, 32),
)


def tiles(BM, BN):
    return product(
        lambda BM, BN, num_warps: 128 <= BM * BN <= num_warps * 4096,
        BM=BM,
        BN=BN,
        num_warps=(2, 4, 8, 16),
    )


def by_rows(M):
    return lambda config: (cdiv(M, config.get("BM", 1)),)


def by_columns(N):
    return lambda config: (cdiv(N, config["BN"]),)


@triton.jit
def online(x, out, N, B: tl.constexpr):
    row, n = tl.program_id(0) * N, tl.arange(0, B)
    peak, total = -1e30, 0.0
    for start in range(0, N, B):
        part = tl.load(x + row + start + n, start + n < N, -1e30)
        new_peak = tl.maximum(peak, tl.max(part))
        total = total * tl.exp(peak - new_peak) + tl.sum(tl.exp(part - new_peak))
        peak = new_peak
    for start in range(0, N, B):
        part = tl.load(x + row + start + n, start + n < N)
        tl.store(out + row + start + n, tl.exp(part - peak) / total, start + n < N)


@sweep(online, BLOCKS, SIZES)
def online_softmax(M, N):
    return (rand32(M, N), rand32(M, N), N), by_rows(M)


@triton.jit
def whole_rows(x, out, N: tl.constexpr, BM: tl.constexpr):
    at = (tl.program_id(0) * BM + tl.arange(0, BM)[:, None]) * N + tl.arange(0, N)
    row = tl.load(x + at).to(tl.float32)
    weights = tl.exp(row - tl.max(row, 1)[:, None])
    tl.store(out + at, weights / tl.sum(weights, 1)[:, None])


@sweep(
    whole_rows,
    product(BM=(1, 2, 4, 8), num_warps=WARPS),
    [(131072, 128), (16384, 1024), (4096, 4096)],
)
def softmax(M, N):
    return (rand(M, N), rand(M, N), N), by_rows(M)


@triton.jit
def normalize(x, w, b, out, N, B: tl.constexpr):
    row, n = tl.program_id(0) * N, tl.arange(0, B)
    sums, squares = tl.zeros((B,), tl.float32), tl.zeros((B,), tl.float32)
    for start in range(0, N, B):
        part = tl.load(x + row + start + n, start + n < N, 0.0).to(tl.float32)
        sums += part
        squares += part * part
    mean = tl.sum(sums) / N
    scale = tl.rsqrt(tl.sum(squares) / N - mean * mean + 1e-5)
    for start in range(0, N, B):
        at, inside = start + n, start + n < N
        unit = (tl.load(x + row + at, inside) - mean) * scale
        tl.store(out + row + at, unit * tl.load(w + at, inside) + tl.load(b + at, inside), inside)


@sweep(normalize, BLOCKS, SIZES)
def layer_norm(M, N):
    return (rand(M, N), rand(N), rand(N), rand(M, N), N), by_rows(M)


@triton.jit
def sum_rows(x, out, M, N, BM: tl.constexpr, BN: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    acc = tl.zeros((BM, BN), tl.float32)
    for start in range(0, N, BN):
        n = start + tl.arange(0, BN)
        acc += tl.load(x + m[:, None] * N + n, (m[:, None] < M) & (n < N), 0.0)
    tl.store(out + m, tl.sum(acc, 1), m < M)


@sweep(sum_rows, tiles((1, 4, 16, 64), (16, 128, 512, 2048)), [*SIZES, (4096, 4099)])
def row_sums(M, N):
    return (rand(M, N), rand32(M), M, N), by_rows(M)


@triton.jit
def sum_columns(x, out, M, N, BM: tl.constexpr, BN: tl.constexpr):
    n = tl.program_id(0) * BN + tl.arange(0, BN)
    acc = tl.zeros((BM, BN), tl.float32)
    for start in range(0, M, BM):
        m = start + tl.arange(0, BM)[:, None]
        acc += tl.load(x + m * N + n, (m < M) & (n < N), 0.0)
    tl.store(out + n, tl.sum(acc, 0), n < N)


@sweep(sum_columns, tiles((8, 32, 128, 512), (1, 4, 16, 64, 256)), SIZES)
def column_sums(M, N):
    return (rand32(M, N), rand32(N), M, N), by_columns(N)


@triton.jit
def add_and_scale(x, residual, w, out, N: tl.constexpr, WIDTH: tl.constexpr, BM: tl.constexpr):
    n = tl.arange(0, WIDTH)
    at = (tl.program_id(0) * BM + tl.arange(0, BM)[:, None]) * N + n
    row = tl.load(x + at, n < N, 0.0).to(tl.float32) + tl.load(residual + at, n < N, 0.0)
    scale = tl.rsqrt(tl.sum(row * row, 1) / N + 1e-6)
    tl.store(out + at, row * scale[:, None] * tl.load(w + n, n < N), n < N)


@sweep(
    add_and_scale,
    product(BM=(1, 2, 4), num_warps=(*WARPS, 32)),
    [(8192, 5120), (65536, 256), (1024, 1024)],
    held_out=True,
)
def rms_norm(M, N):
    return (rand(M, N), rand(M, N), rand(N), rand(M, N), N, triton.next_power_of_2(N)), by_rows(M)


@triton.jit
def log_sum_exp(x, out, N, B: tl.constexpr):
    row = x + tl.program_id(0).to(tl.int64) * N
    peak, total = tl.full((B,), -1e30, tl.float32), tl.zeros((B,), tl.float32)
    for start in range(0, N, B):
        n = start + tl.arange(0, B)
        part = tl.load(row + n, n < N, -6e4).to(tl.float32)
        new_peak = tl.maximum(peak, part)
        total = total * tl.exp(peak - new_peak) + tl.exp(part - new_peak)
        peak = new_peak
    most = tl.max(peak)
    loss = most + tl.log(tl.sum(total * tl.exp(peak - most))) - tl.load(row)
    tl.store(out + tl.program_id(0), loss)


@sweep(log_sum_exp, BLOCKS, [(4096, 32000), (256, 128256), (2048, 50257)], held_out=True)
def cross_entropy(M, N):
    return (rand(M, N), rand32(M), N), by_rows(M)


@triton.jit
def weight_backward(x, dy, scale, out, M, N, BM: tl.constexpr, BN: tl.constexpr):
    n = tl.program_id(0) * BN + tl.arange(0, BN)
    acc = tl.zeros((BN,), tl.float32)
    for start in range(0, M, BM):
        m = start + tl.arange(0, BM)[:, None]
        unit = tl.load(x + m * N + n, m < M, 0.0) * tl.load(scale + m, m < M, 0.0)
        acc += tl.sum(unit * tl.load(dy + m * N + n, m < M, 0.0), 0)
    tl.store(out + n, acc)


@sweep(weight_backward, tiles((16, 64, 256), (8, 16, 32, 128)), OTHER_SIZES, held_out=True)
def norm_weight_gradient(M, N):
    return (rand(M, N), rand(M, N), rand32(M), rand32(N), M, N), by_columns(N)


@triton.jit
def times_vector(a, x, out, N, BM: tl.constexpr, BN: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    acc = tl.zeros((BM,), tl.float32)
    for start in range(0, N, BN):
        n = start + tl.arange(0, BN)
        tile = tl.load(a + m[:, None] * N + n, n < N, 0.0).to(tl.float32)
        acc += tl.sum(tile * tl.load(x + n, n < N, 0.0), 1)
    tl.store(out + m, acc)


@sweep(times_vector, tiles((1, 2, 8, 32), (64, 256, 1024, 4096)), OTHER_SIZES, held_out=True)
def matrix_vector(M, N):
    return (rand(M, N), rand(N), rand32(M), N), by_rows(M)


@triton.jit
def add_squares(x, out, N, B: tl.constexpr):
    n = tl.program_id(0) * B + tl.arange(0, B)
    part = tl.load(x + n, n < N, 0.0)
    tl.atomic_add(out, tl.sum(part * part), sem="relaxed")


@sweep(add_squares, BLOCKS, [(2**20,), (2**23,), (2**26,)], held_out=True)
def gradient_norm(N):
    return (rand32(N), rand32(1), N), lambda config: (cdiv(N, config["B"]),)


@triton.jit
def scan_rows(x, out, N, B: tl.constexpr):
    row, carry = tl.program_id(0) * N, 0.0
    for start in range(0, N, B):
        n = start + tl.arange(0, B)
        part = tl.load(x + row + n, n < N, 0.0)
        tl.store(out + row + n, carry + tl.cumsum(part), n < N)
        carry += tl.sum(part)


@sweep(scan_rows, BLOCKS, OTHER_SIZES, held_out=True)
def cumulative_sum(M, N):
    return (rand32(M, N), rand32(M, N), N), by_rows(M)
