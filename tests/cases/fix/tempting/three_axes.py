"""Three axes, an early return, a pointer that moves, and a launch that does not run."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(7, 5, False), (1, 45, True)]


@triton.jit
def mark(out, height, skipped, BLOCK: tl.constexpr = 8):
    # The batch changes slowest in memory.
    batch, y = tl.program_id(2), tl.program_id(axis=1)
    if y >= height - skipped:
        return

    out += ((batch * height + y) * tl.num_programs(0) + tl.program_id(0)).to(tl.int64) * BLOCK
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(out + i) + batch - y)


def run(width, height, is_flat):
    out = noise(2, height, width, 8)
    grid = (width, height, 2)
    mark[grid](out, height, 1)
    if is_flat:
        mark[width, height](out, height, 0)
    return [out]


if __name__ == "__main__":
    run(300, 300, False)
