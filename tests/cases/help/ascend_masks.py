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


main()
