"""The help for what is slow on Ascend."""

import torch
import triton
import triton.language as tl
from pairs import blank, floats, follows, integers, main


@triton.jit
def table(x, index, out, n, AFTER: tl.constexpr):
    r = tl.arange(0, 128)
    i = tl.load(index + r)
    tl.store(out + r, tl.gather(tl.load(x + r, r < n), i, 0) if AFTER else tl.load(x + i))


@follows(table, "discrete-access", "load the range contiguously, then pick from it")
def _(after):
    table[(1,)](floats(101), integers(0, 101, 128), out := blank(128), 101, after)
    return out


@triton.jit
def permuted(x, index, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v, i = tl.load(x + r), tl.load(index + r)
    if AFTER:
        tl.store(out + r, tl.gather(v, i, 0))
    else:
        tl.store(out + i, v)


@follows(permuted, "discrete-access", "`tl.gather` the values by its inverse")
def _(after):
    x, order = floats(64), floats(64).argsort()
    permuted[(1,)](x, (order.argsort() if after else order).int(), out := blank(64), after)
    return out


@triton.jit
def tail(x, out, n, AFTER: tl.constexpr):
    r = tl.arange(0, 128)
    tl.store(out + r, tl.load(x + r, r < n) if AFTER else tl.load(x + r % n), r < n)


@follows(tail, "discrete-access", "if the `%` only keeps the tail in bounds, drop the `%`")
def _(after):
    tail[(1,)](floats(101), out := blank(128), 101, after)
    return out


@triton.jit
def ring(x, out, n, AFTER: tl.constexpr):
    r = tl.arange(0, 128)
    i = (r + 9) % n
    tl.store(out + r, tl.gather(tl.load(x + r, r < n), i, 0) if AFTER else tl.load(x + i))


@follows(ring, "discrete-access", "if the data does wrap, move the range whole and rotate it")
def _(after):
    ring[(1,)](floats(101), out := blank(128), 101, after)
    return out


@triton.jit
def repeated(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 256)
    if AFTER:
        v = tl.reshape(tl.broadcast_to(tl.load(x + tl.arange(0, 32))[:, None], (32, 8)), (256,))
    else:
        v = tl.load(x + r // 8)
    tl.store(out + r, v)


@follows(repeated, "discrete-access", "load each element once and repeat it")
def _(after):
    repeated[(1,)](floats(32), out := blank(256), after)
    return out


@triton.jit
def backwards(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    tl.store(out + r, tl.gather(tl.load(x + r), 63 - r, 0) if AFTER else tl.load(x + (63 - r)))


@follows(backwards, "discrete-access", "move the range forwards, and reverse it with `tl.gather`")
def _(after):
    backwards[(1,)](floats(64), out := blank(64), after)
    return out


@triton.jit
def clamped(x, keep, out, AFTER: tl.constexpr):
    r = tl.arange(0, 128)
    wanted = (r >= 9) & (tl.load(keep + r) != 0)
    source = tl.maximum(r - 9, 0)
    if AFTER:
        v = tl.where(wanted, tl.gather(tl.load(x + r), source, 0), 0.0)
    else:
        v = tl.load(x + source, wanted, 0.0)
    tl.store(out + r, v)


@follows(clamped, "discrete-access", "rearrange it with `tl.gather`. Keep any clamp")
def _(after):
    clamped[(1,)](floats(128), integers(0, 2, 128), out := blank(128), after)
    return out


@triton.jit
def masked_rows(x, index, out, AFTER: tl.constexpr):
    m, c = tl.arange(0, 16), tl.arange(0, 64)
    if AFTER:
        for row in range(16):
            i = tl.load(index + row)
            tl.store(out + row * 64 + c, tl.load(x + i * 64 + c, c < tl.where(i >= 0, 64, 0), 0.0))
    else:
        i = tl.load(index + m)[:, None]
        tl.store(out + m[:, None] * 64 + c[None, :], tl.load(x + i * 64 + c[None, :], i >= 0, 0.0))


@follows(masked_rows, "discrete-access", "scalar index")
def _(after):
    masked_rows[(1,)](floats(9, 64), integers(-1, 9, 16), out := blank(16, 64), after)
    return out


@triton.jit
def transposed(x, out, AFTER: tl.constexpr):
    m, n = tl.arange(0, 32), tl.arange(0, 16)
    if AFTER:
        v = tl.trans(tl.load(x + n[:, None] * 100 + m[None, :]))
    else:
        v = tl.load(x + m[:, None] + n[None, :] * 100)
    tl.store(out + m[:, None] * 16 + n[None, :], v)


@follows(transposed, "discrete-access", "put the axis of stride 1 last")
def _(after):
    transposed[(1,)](floats(16, 100), out := blank(32, 16), after)
    return out


@triton.jit(do_not_specialize=["stride"])
def unit_stride(x, out, stride, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    tl.store(out + r, tl.load(x + r if AFTER else x + r * stride))


@follows(unit_stride, "discrete-access", "if `stride` is always 1, leave it out")
def _(after):
    unit_stride[(1,)](floats(64), out := blank(64), 1, after)
    return out


@triton.jit
def joined(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r)
    if AFTER:
        tl.store(out + tl.arange(0, 128), tl.interleave(v, v + 1))
    else:
        tl.store(out + r * 2 + tl.program_id(0), v + tl.program_id(0))


@follows(joined, "unaligned-access", "if the kernel writes both halves, join the pairs")
def _(after):
    joined[(1 if after else 2,)](floats(64), out := blank(128), after)
    return out


@triton.jit
def column(x, out, AFTER: tl.constexpr):
    m, c = tl.arange(0, 64), tl.arange(0, 8)[None, :]
    v = tl.load(x + m)
    if AFTER:
        rows = out + m[:, None] * 8 + c
        tl.store(rows, tl.where(c == 0, v[:, None], tl.load(rows)))
    else:
        tl.store(out + m * 8, v)


@follows(column, "discrete-access", "write whole rows if no other program writes them, keeping")
def _(after):
    column[(1,)](floats(64), out := blank(64, 8), after)
    return out


@triton.jit
def selected(x, out, AFTER: tl.constexpr):
    m, c = tl.arange(0, 64), tl.arange(0, 8)[None, :]
    if AFTER:
        v = tl.sum(tl.where(c == 0, tl.load(x + m[:, None] * 8 + c), 0.0), 1)
    else:
        v = tl.load(x + m * 8)
    tl.store(out + m, v)


@follows(selected, "discrete-access", "load whole rows and select")
def _(after):
    selected[(1,)](floats(64, 8), out := blank(64), after)
    return out


@triton.jit
def short_rows(x, out, AFTER: tl.constexpr):
    m, c = tl.arange(0, 64), tl.arange(0, 8 if AFTER else 4)[None, :]
    v = tl.load(x + m[:, None] * 100 + c)
    tl.store(out + m, tl.sum(tl.where(c < 4, v, 0.0) if AFTER else v, 1))


@follows(short_rows, "unaligned-access", "widen the last axis to 8 elements, keeping the padding")
def _(after):
    short_rows[(1,)](floats(64, 100), out := blank(64), after)
    return out


@triton.jit
def long_rows(a, out, K: tl.constexpr, AFTER: tl.constexpr):
    m = tl.arange(0, 16)
    total = tl.zeros((16, 16), tl.float32)
    for start in range(0, 512, K):
        v = tl.load(a + m[:, None] * 512 + start + tl.arange(0, K)[None, :])
        total = tl.dot(v, tl.trans(v), total)
    tl.store(out + m[:, None] * 16 + m[None, :], tl.sigmoid(total / 99))


@follows(long_rows, "cube-alignment", "try a last axis of 256 elements")
def _(after):
    long_rows[(1,)](
        floats(16, 512, dtype=torch.half), out := blank(256), 256 if after else 64, after
    )
    return out


@triton.jit
def narrow(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r).to(tl.int32 if AFTER else tl.int64)
    tl.store(out + r, v * v + v)


@triton.jit
def remainder(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r)
    tl.store(out + r, v & 7 if AFTER else v % 8)


@triton.jit
def shift(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r)
    tl.store(out + r, tl.where((v & 1) == 1, v >> 1, v) if AFTER else v >> (v & 1))


@triton.jit
def division(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    tl.store(out + r, tl.load(x + r).to(tl.int32 if AFTER else tl.int64) // 3)


@triton.jit
def comparison(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v, w = tl.load(x + r).to(tl.int16), tl.load(x + 64 + r).to(tl.int16)
    tl.store(out + r, tl.where(v.to(tl.int32) < w.to(tl.int32) if AFTER else v < w, 1, 2))


@triton.jit
def largest(x, out, AFTER: tl.constexpr):
    v = tl.load(x + tl.arange(0, 64))
    tl.store(out, tl.argmax(v.to(tl.float32) if AFTER else v, 0))


@triton.jit
def running(x, out, AFTER: tl.constexpr):
    at = tl.arange(0, 8)[:, None] * 16 + tl.arange(0, 16)[None, :]
    v = tl.load(x + at).to(tl.float32)
    tl.store(out + at, tl.trans(tl.cumsum(tl.trans(v), 0)) if AFTER else tl.cumsum(v, 1))


@triton.jit
def down_columns(x, out, AFTER: tl.constexpr):
    at = tl.arange(0, 8)[:, None] * 16 + tl.arange(0, 16)[None, :]
    v, i = tl.load(x + at).to(tl.float32), tl.load(x + at) & 7
    picked = tl.trans(tl.gather(tl.trans(v), tl.trans(i), 1)) if AFTER else tl.gather(v, i, 0)
    tl.store(out + at, picked)


@triton.jit
def bins(x, out, AFTER: tl.constexpr):
    v, b = tl.load(x + tl.arange(0, 64)) & 7, tl.arange(0, 8)
    matches = tl.where(v[None, :] == b[:, None], 1, 0)
    tl.store(out + b, tl.sum(matches, 1) if AFTER else tl.histogram(v, 8))


@triton.jit
def flipped(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r).to(tl.float32)
    tl.store(out + r, tl.gather(v, 63 - r, 0) if AFTER else tl.flip(v, 0))


@triton.jit
def draw(out):
    tl.store(out + tl.arange(0, 64), tl.rand(5, tl.arange(0, 64)))


@triton.jit
def noisy(noise, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    tl.store(out + r, 2 * (tl.load(noise + r) if AFTER else tl.rand(5, r)))


@follows(noisy, "scalarized-loop", "make random numbers ahead of the kernel, and load them")
def _(after):
    draw[(1,)](noise := blank(64))
    noisy[(1,)](noise, out := blank(64), after)
    return out


def on_integers(kernel, words):
    @follows(kernel, "scalarized-loop", words)
    def _(after):
        kernel[(1,)](integers(0, 30000, 128), out := blank(128, dtype=torch.int32), after)
        return out


on_integers(narrow, "compute in i32 (`.to(tl.int32)`) if the values fit")
on_integers(remainder, "write `x & (n - 1)`")
on_integers(shift, "shift by a constant or a scalar, once for each amount")
on_integers(division, "if the values stay within 2**24")
on_integers(comparison, "cast both sides to i32")
on_integers(largest, "use a 1-D or 2-D block of fp32")
on_integers(running, "scan along axis 0 of a 2-D block")
on_integers(down_columns, "gather along the last axis")
on_integers(bins, "compare against `tl.arange(0, BINS)` and sum the matches")
on_integers(flipped, "use `tl.gather` with a reversed index")

main()
