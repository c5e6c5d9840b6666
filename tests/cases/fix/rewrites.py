"""Kernels for the rewrites of single findings. Each takes (x, out, n, ...)."""

import triton
import triton.language as tl
from triton.language.extra import libdevice

GROUP = tl.constexpr(4)


@triton.jit
def lane_parity(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) + i % 8 * 2, i < n)


@triton.jit
def loaded_remainder(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) % 8, i < n)


@triton.jit
def paged(x, out, n, PAGE: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) + i // PAGE * 100 + i % PAGE, i < n)


@triton.jit
def wide_offsets(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    tl.store(out + i, tl.where(inside, tl.load(x + i, inside), -1.0), inside)


@triton.jit
def wide_values(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) + i.to(tl.float32), i < n)


@triton.jit
def round_trip(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, i < n)
    value = value.to(tl.float32)
    tl.store(out + i, value.to(tl.float16) + (n + i).to(tl.int64).to(tl.float16), i < n)


@triton.jit
def scaled(x, out, n, scale, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    shifted = tl.load(x + i, i < n) * scale + tl.full([], 0.1, tl.float64)
    tl.store(out + i, shifted, i < n)


@triton.jit
def copy(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n), i < n)


@triton.jit
def grouped(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) + i // GROUP % 2, i < n)


@triton.jit
def huge_offsets(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK) + 4096 * n.to(tl.int64)
    tl.store(out + i, tl.where(i < n, tl.load(x + i), -1.0))


@triton.jit
def tiny_epsilon(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, i < n)
    epsilon = 1e-50
    tl.store(out + i, value / (tl.abs(value) + epsilon), i < n)


@triton.jit
def round_trip_bf16(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n).to(tl.float32).to(tl.bfloat16), i < n)


@triton.jit
def squashed(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, i < n)
    tl.store(out + i, libdevice.tanh(value) + libdevice.erf(value), i < n)
