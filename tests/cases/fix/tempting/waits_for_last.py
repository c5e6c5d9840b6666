"""Every program waits until all have arrived."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(1,)]


@triton.jit
def barrier(count, out):
    tl.atomic_add(count, 1)
    arrived = 0
    while arrived < tl.num_programs(0):
        arrived = tl.load(count, volatile=True)
    tl.store(out + tl.program_id(0), arrived)


def run(programs):
    count, out = noise(1, dtype="int32"), noise(programs, dtype="int32")
    count.array[:] = 0
    barrier[(programs,)](count, out)
    return [out]


if __name__ == "__main__":
    run(70000)
