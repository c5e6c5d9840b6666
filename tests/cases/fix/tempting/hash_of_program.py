"""The program's number is multiplied until it wraps, and has a method called."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(97,), (1,)]


@triton.jit
def seeds(out, total):
    row = tl.program_id(0)
    tl.store(out + row.to(tl.int64), row * 40503 * 99991)
    if row == tl.num_programs(0) - 1:
        tl.store(total, tl.num_programs(0).to(tl.float32))
        return
    tl.store(out + row, tl.load(out + row) // 3)


def run(rows):
    out, total = noise(rows, dtype="int32"), noise(1)
    seeds[(rows,)](out, total)
    return [out, total]


if __name__ == "__main__":
    run(100000)
