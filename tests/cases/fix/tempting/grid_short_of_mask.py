"""The grid covers fewer elements than the mask allows, so the block decides where it ends."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(70000, 140000), (5, 70000)]


@triton.jit
def double(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, tl.load(x + i, i < n) * 2, i < n)


def run(used, capacity):
    x = noise(capacity)
    double[(triton.cdiv(used, 65536),)](x, capacity, BLOCK=65536)
    return [x]


if __name__ == "__main__":
    run(131072, 131072)
