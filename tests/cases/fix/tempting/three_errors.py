"""Too many rows, too long a row, and one product that wraps in two places."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(3, 40001), (45, 10)]


@triton.jit
def below_top(x, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    cols = tl.arange(0, BLOCK)
    v = tl.load(x + row * n + cols, cols < n, other=-float("inf")).to(tl.float32)
    tl.store(out + row * n + cols, v - tl.max(v), cols < n)


def run(rows, n):
    x = noise(rows, n, dtype="float16")
    below_top[(rows,)](x, x, n, triton.next_power_of_2(n))
    return [x]


if __name__ == "__main__":
    run(70000, 33000)
