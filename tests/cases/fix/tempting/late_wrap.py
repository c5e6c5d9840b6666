"""The product wraps only past the sizes that were seen."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(70000,)]


@triton.jit
def bucket(out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, i * 40503 % 16, i < n)


def run(n):
    out = noise(n, dtype="int32")
    bucket[(triton.cdiv(n, 1024),)](out, n, 1024)
    return [out]


if __name__ == "__main__":
    run(4000)
