"""Each kernel reaches outside itself in a different way. Those named new_* need Triton 3.6."""

import enum
import math
from typing import NamedTuple

import shared_parts
import triton
import triton.language as tl
from shared_parts import twice as imported_twice
from triton.language.extra import libdevice

exp = tl.exp
LOWEST = tl.constexpr(float("-inf"))
NARROW = tl.float16
WIDTH = tl.constexpr(32)
HANDLE = tl.constexpr(object())


@triton.jit
def twice(v):
    return v * 2


@triton.jit
def _leaves_early(out):
    if tl.program_id(0) == 0:
        return
    tl.store(out, 0.0)


@triton.jit
def _calls_on(out):
    _leaves_early(out)


@triton.jit
def aliases_and_constants(out, B: tl.constexpr = WIDTH):
    r = tl.arange(0, B)  # größe 大小
    tl.store(out + r, tl.maximum(exp(tl.load(out + r)), LOWEST).to(NARROW) * math.pi)


@triton.jit
def namesakes_in_two_modules(out):
    v = twice(tl.load(out)) + imported_twice(tl.load(out + 1))
    tl.store(out, shared_parts.twice(v) + shared_parts.SHIFT)
    shared_parts.mark(out)


@triton.jit
def nested_early_return(out):
    if tl.load(out) > 0:
        _calls_on(out)


@triton.jit
def unliftable_in_dead_branch(out):
    if WIDTH == 0:
        tl.store(out, HANDLE.value + libdevice.j0(tl.load(out)))
    tl.store(out, 1.0)


@triton.autotune([triton.Config({})], key=[], do_bench=print)
@triton.heuristics({})
@triton.jit
def under_wrappers(
    out,
):
    tl.store(out, 2.0)


if True:

    @triton.jit
    def indented(out):
        """A docstring
        of two lines."""
        tl.store(out + tl.arange(0, 8), tl.sum(tl.load(out + tl.arange(0, 8))))


class Mode(enum.IntEnum):
    PLAIN = 0
    HALVED = 1


class Tile(NamedTuple):
    rows: int
    columns: int


def _factory(scale, activation):
    @triton.jit
    def new_closure(out):
        tl.store(out, activation(tl.load(out)) * scale)

    return new_closure


if hasattr(triton, "constexpr_function"):
    new_closure = _factory(tl.constexpr(5), twice)
    MODE, HALVED = tl.constexpr(Mode.HALVED), tl.constexpr(Mode.HALVED)
    TILE = tl.constexpr(Tile(4, 8))

    @triton.constexpr_function
    def bits(n, extra=1):
        return int(math.log2(n)) + extra

    @tl.core._aggregate
    class Cursor:
        base: tl.tensor
        step: tl.constexpr

        @triton.constexpr_function
        def __init__(self, base, step):
            self.base = base
            self.step = tl.constexpr(step)

        @triton.jit
        def following(self):
            return Cursor(self.base + self.step, self.step)

    @triton.jit
    def new_constexpr_functions(out):
        if MODE == HALVED:
            tl.store(out + tl.arange(0, TILE.columns), bits(WIDTH))

    @triton.jit
    def new_aggregate(out):
        tl.store(Cursor(out, 4).following().base, libdevice.tanh(tl.load(out)))


@triton.jit(do_not_specialize=["never"], do_not_specialize_on_alignment=["unaligned"])
def every_kind_of_parameter(
    plain, never, unaligned, const: tl.const, wide: tl.int64, f: tl.float64, count: int
):
    pass
