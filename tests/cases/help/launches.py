"""The help of the rules about launches. At the interpreter's sizes, both forms are right."""

import torch
import triton
import triton.language as tl
from pairs import DEVICE, blank, floats, follows, main, sized


@triton.jit
def widened(out, stride, AFTER: tl.constexpr):
    row = tl.program_id(0)
    tl.store(out + (row.to(tl.int64) if AFTER else row) * stride, row)


@follows(widened, "offset-overflow", "widen `row` before this product, with `.to(tl.int64)`")
def _(after):
    out = torch.empty(sized(2**32, 8), dtype=torch.int8, device=DEVICE)
    widened[(8,)](out, len(out) // 8, after)
    return out


@triton.jit
def guarded(x, out, AFTER: tl.constexpr):
    i = tl.arange(0, 64)
    before = tl.load(x + i - 1, i >= 1, 0) if AFTER else tl.where(i == 0, 0, tl.load(x + i - 1))
    tl.store(out + i, before)


@follows(guarded, "out-of-bounds", "put the condition in the load's `mask`")
def _(after):
    guarded[(1,)](floats(65)[sized(0, 1) :], out := blank(64), after)
    return out


@triton.jit
def strided(x, out, stride, AFTER: tl.constexpr):
    row = tl.program_id(0)
    tl.store(out + row, tl.sum(tl.load(x + row * (stride if AFTER else 64) + tl.arange(0, 64))))


@follows(strided, "ignored-strides", "pass the strides of x")
def _(after):
    x = floats(8, sized(80, 64))[:, :64]
    strided[(8,)](x, out := blank(8), x.stride(0), after)
    return out


@triton.jit
def atomic(x, total, AFTER: tl.constexpr):
    value = tl.load(x + tl.program_id(0))
    if AFTER:
        tl.atomic_add(total, value)
    else:
        tl.store(total, tl.load(total) + value)


@follows(atomic, "write-race", "use an atomic such as `tl.atomic_add`")
def _(after):
    atomic[(8,)](floats(8), total := blank(1), after)
    return total


@triton.jit
def rounded_up(out, n, AFTER: tl.constexpr):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(out + i, i, mask=i < n)


@follows(rounded_up, "unwritten-output", "round the number of programs or trips up")
def _(after):
    n = sized(200, 256)
    rounded_up[(triton.cdiv(n, 64) if after else n // 64,)](out := blank(n), n, after)
    return out


@triton.jit
def restored(x, AFTER: tl.constexpr):
    tl.store(x, tl.load(x) * 2)


@follows(restored, "autotune-side-effect", 'add `restore_value=["x"]` to the autotuner')
def _(after):
    configs = [triton.Config({}, num_warps=warps) for warps in sized((2, 4), (4,))]
    tuned = triton.autotune(configs, key=[], restore_value=["x"] if after else None)(restored)
    tuned[(1,)](x := floats(1), after)
    return x


@triton.jit
def three_passes(x, AFTER: tl.constexpr):
    at = x + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    block = tl.load(at)
    tl.store(at, tl.dot(block, block, input_precision="tf32x3" if AFTER else "ieee"))


@follows(three_passes, "no-tensor-cores", 'pass input_precision="tf32x3"')
def _(after):
    three_passes[(1,)](x := floats(16, 16), after)
    return x


main()
