"""Kernels whose HIVM gives other values than their ttir: first wrongly, and then honestly."""

import triton
import triton.language as tl


@triton.jit
def floor_mod(x, divisor, out, N: tl.constexpr):
    i = tl.arange(0, N)
    d = tl.load(divisor)
    r = tl.load(x + i) % d
    has_other_sign = ((r < 0) != (d < 0)) & (r != 0)
    adjusted = tl.where(has_other_sign, r + d, r)
    tl.store(out + i, adjusted)


@triton.jit
def floor_of_cosine(x, out, N: tl.constexpr):
    i = tl.arange(0, N)
    cosine = tl.cos(tl.load(x + i))
    whole = tl.floor(cosine)
    tl.store(out + i, whole * 3)


@triton.jit
def unsigned_shift(x, copy, out, M: tl.constexpr, N: tl.constexpr):
    tile = (tl.program_id(0) * M + tl.arange(0, M))[:, None] * N + tl.arange(0, N)[None, :]
    a = tl.load(x + tile) + 1
    shifted = a >> 4
    tl.store(copy + tile, a)
    tl.store(out + tile, shifted * 3)


@triton.jit
def magnified(x, out, packed, N: tl.constexpr):
    """The subtractions leave little but the errors of the approximations."""
    i = tl.arange(0, N)
    a = tl.load(x + i)
    error = (tl.erf(a) - tl.erf(a + 0.001)) * 1e4 + (tl.sin(a * 20) - tl.sin(a * 20.001)) * 1e3
    tl.store(out + i, error)
    tl.store(packed.to(tl.pointer_type(tl.float32)) + i, error)


@triton.jit
def larger(a, a_index, b, b_index):
    """It has no rule for ties, so their winner depends on the order."""
    return tl.where(a > b, a, b), tl.where(a > b, a_index, b_index)


@triton.jit
def reordered(x, sums, ties, last, M: tl.constexpr, N: tl.constexpr):
    rows, columns = tl.arange(0, M), tl.arange(0, N)
    program = tl.program_id(0) * tl.num_programs(1) + tl.program_id(1)
    a = tl.load(x + (program * M + rows[:, None]) * N + columns[None, :])
    tl.atomic_add(sums + columns, tl.sum(a, 0))
    _, best = tl.reduce((tl.floor(a / 1e4), tl.broadcast_to(columns[None, :], M, N)), 1, larger)
    tl.store(ties + program * M + rows, best)
    tl.store(last + tl.program_id(0) + tl.program_id(1), program)


@triton.jit
def undefined(x, out, remainders, N: tl.constexpr):
    i = tl.arange(0, N)
    a = tl.load(x + i, i < 20, care_padding=False)
    tl.store(out + i, a)
    tl.store(remainders + i, tl.load(x + i) % 7)
