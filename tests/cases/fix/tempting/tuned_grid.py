"""Only the autotuner knows the block that the grid divides by."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(3, 700), (50, 1)]


@triton.autotune([triton.Config({"BLOCK": 256})], key=[])
@triton.jit
def negate(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    at = x + tl.program_id(0) * n + i
    tl.store(at, -tl.load(at, i < n), i < n)


def run(rows, n):
    x = noise(rows, n)

    def grid(meta):
        return rows, triton.cdiv(n, meta["BLOCK"])

    negate[grid](x, n)
    return [x]


if __name__ == "__main__":
    run(70000, 100)
