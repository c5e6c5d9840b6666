"""The grid and the mask name one variable, which changes in between."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(30000, 20000)]


@triton.jit
def bump(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, tl.load(x + i, i < n) + 1, i < n)


def run(n, spare):
    grid = (triton.cdiv(n, 65536),)
    n = n + spare
    x = noise(n)
    bump[grid](x, n, 65536)
    return [x]


if __name__ == "__main__":
    run(131072, 0)
