# RUN: tritonpipe check %s -t cuda:90 --until unwritten-output --select unwritten-output --verify-findings

import torch
import triton
import triton.language as tl


def empty(*shape, dtype=torch.float32):
    return torch.empty(*shape, dtype=dtype, device="cuda")


x, cache = empty(1000), empty(16, 128, 64)


@triton.jit
def rounded_down(x, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    # expected-warning@+1[unwritten-output] {{767, though its mask allows 999}}
    tl.store(x + i, 0.0, mask=i < n)


@triton.jit
def fills(x, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(x + i, 0.0, mask=i < n)


@triton.jit
def in_chunks(x, start, n, B: tl.constexpr):
    i = start + tl.program_id(0) * B + tl.arange(0, B)
    tl.store(x + i, 0.0, mask=i < n)


@triton.jit
def in_halves(x, n, B: tl.constexpr):
    i = tl.arange(0, B)
    tl.store(x + i, 0.0, mask=i < n)
    tl.store(x + B + i, 0.0, mask=B + i < n)


@triton.jit
def short_loop(x, n, B: tl.constexpr):
    for step in range(n // B):
        i = step * B + tl.arange(0, B)
        tl.store(x + i, 0.0, mask=n > i)  # expected-warning[unwritten-output]


rounded_down[(1000 // 256,)](x, 1000, 256)
fills[(4,)](x, 1000, 256)
fills[(2,)](x, 300, 256)
in_chunks[(2,)](x, 0, 1000, 256)
in_chunks[(2,)](x, 512, 1000, 256)
in_halves[(1,)](x, 1000, 512)
short_loop[(1,)](x, 1000, 256)


@triton.jit
def tile(y, number, M, N, B: tl.constexpr):
    m = number // tl.cdiv(N, B) * B + tl.arange(0, B)[:, None]
    n = number % tl.cdiv(N, B) * B + tl.arange(0, B)[None, :]
    return y + m * N + n, (m < M) & (n < N)


@triton.jit
def flat_grid(y, M, N, B: tl.constexpr, CASE: tl.constexpr):
    at, inside = tile(y, tl.program_id(0), M, N, B)
    if CASE == "a row short":
        tl.store(at, 0.0, inside)  # expected-warning[unwritten-output] {{95, though}}
    elif CASE == "a tile short":
        tl.store(at, 1.0, inside)  # expected-warning[unwritten-output] {{95, though}}
    else:
        tl.store(at, 2.0, inside)


@triton.jit
def persistent(y, M, N, B: tl.constexpr):
    for number in range(tl.program_id(0), M // B * tl.cdiv(N, B), tl.num_programs(0)):
        at, inside = tile(y, number, M, N, B)
        tl.store(at, 0.0, inside)  # expected-warning[unwritten-output] {{95, though}}
    for number in range(tl.program_id(0), tl.cdiv(M, B) * tl.cdiv(N, B), tl.num_programs(0)):
        at, inside = tile(y + M * N, number, M, N, B)
        tl.store(at, 0.0, inside)


@triton.jit
def below_the_diagonal(y, T, B: tl.constexpr):
    m = tl.program_id(0) * B + tl.arange(0, B)[:, None]
    for start in range(0, tl.program_id(0) * B, B):
        n = start + tl.arange(0, B)[None, :]
        tl.store(y + m * T + n, 0.0, (m < T) & (n < T))


below_the_diagonal[(4,)](empty(100, 100), 100, 32)
for case, programs in {"a row short": 7, "a tile short": 11, "whole": 12}.items():
    flat_grid[(programs,)](empty(100, 70), 100, 70, 32, case)
persistent[(5,)](empty(2, 100, 70), 100, 70, 32)


@triton.jit
def into_a_slot(cache, slots, V: tl.constexpr, K: tl.constexpr, BV: tl.constexpr):
    slot, v = tl.load(slots + tl.program_id(0)), tl.arange(0, BV)[:, None]
    if slot >= 0:
        at = cache + slot * V * K + v * K + tl.arange(0, K)[None, :]
        tl.store(at, 0.0, mask=v < V)  # expected-warning[unwritten-output] {{stops at index 63}}


@triton.jit
def part_of_a_cache(cache, used, lengths, V: tl.constexpr, K: tl.constexpr, BV: tl.constexpr):
    v = tl.arange(0, BV)[:, None]
    at = cache + tl.program_id(0) * V * K + tl.arange(0, K)[None, :]
    tl.store(at + v * K, 0.0, mask=(v < used) & (v < V))
    v += tl.load(lengths + tl.program_id(0))
    tl.store(at + v * K, 0.0, mask=v < V)


slots = empty(16, dtype=torch.int32)
into_a_slot[(4,)](cache, slots, 128, 64, 64)
part_of_a_cache[(16,)](cache, 20, slots, 128, 64, 32)
part_of_a_cache[(16,)](cache, 32, slots, 128, 64, 32)


@triton.jit
def lower_triangle(y, N: tl.constexpr):
    m, n = tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    for row in tl.static_range(2):
        for column in tl.static_range(row + 1):
            rows, columns = row * 16 + m + tl.program_id(0) * N, column * 16 + n
            tl.store(y + rows * N + columns, 1.0, columns < N)


lower_triangle[(2,)](empty(64, 32), 32)
