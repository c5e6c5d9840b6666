"""The spellings that keep a load's mask on Ascend."""

import triton
import triton.language as tl
from pairs import blank, floats, follows, main


@triton.jit
def respelled(x, out, last, AFTER: tl.constexpr):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    mask = (i >= 1 if AFTER else i > 0) & (i <= last)
    tl.store(out + i, tl.load(x + i - 1, mask, 0))


@follows(respelled, "unmasked-load", "`i > n` as `i >= n + 1`")
def _(after):
    respelled[(1,)](floats(50), out := blank(64), 50, after)
    return out


@triton.jit
def delayed(x, out, n, AFTER: tl.constexpr):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    source = i + (-3) if AFTER else i - 3
    tl.store(out + i, tl.load(x + source, (source >= 0) & (source < n), 0))


@follows(delayed, "unmasked-load", "write `i - k` as `i + (-k)`, which")
def _(after):
    delayed[(1,)](floats(50), out := blank(64), 50, after)
    return out


@triton.jit
def turned(x, out, n, AFTER: tl.constexpr):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    mask = (i < n) & (i >= 2) if AFTER else (n > i) & ~(i < 2)
    tl.store(out + i, tl.load(x + i, mask, 0))


@follows(turned, "unmasked-load", "on the left, as in `i < n` or `i >= 0`, and `~(i >= n)` as")
def _(after):
    turned[(1,)](floats(50), out := blank(64), 50, after)
    return out


main()
