"""In place, with a pointer and a stride for each side."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(65536,), (20001,)]


@triton.jit
def scale(x, x_stride, out, out_stride, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    x += tl.program_id(0) * x_stride
    out += tl.program_id(0) * out_stride + columns
    tl.store(out, tl.load(x + columns, columns < n) * 3, columns < n)


def run(n):
    x = noise(3, n)
    scale[(3,)](x, n, x, n, n, triton.next_power_of_2(n))
    return [x]


if __name__ == "__main__":
    run(50000)
