"""One launch passes two views of a tensor, one element apart."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(50000,)]


@triton.jit
def copy(source, target, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(target + i, tl.load(source + i, i < n), i < n)


def run(n):
    x, y = noise(n + 1), noise(n)
    copy[(1,)](x, y, n, 65536)
    copy[(1,)](x[:-1], x[1:], n, 65536)
    return [x, y]


if __name__ == "__main__":
    run(60000)
