"""The helper's other caller does not run while it is fixed."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(True,)]


@triton.jit
def lane(value):
    return value % 8


@triton.jit
def lanes(out, SHIFT: tl.constexpr):
    i = tl.arange(0, 512)
    if SHIFT:
        tl.store(out + i, lane(i - 100))
    else:
        tl.store(out + i, lane(i))


def run(shift):
    out = noise(512, dtype="int32")
    lanes[(1,)](out, shift)
    return [out]


if __name__ == "__main__":
    run(False)
