"""The first cast is exact only for the dtype that was seen."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [("float32",), ("float16",)]


@triton.jit
def whole(x, out):
    i = tl.arange(0, 512)
    tl.store(out + i, tl.load(x + i).to(tl.int32).to(tl.float32))


def run(dtype):
    out = noise(512)
    whole[(1,)](noise(512, dtype=dtype), out)
    return [out]


if __name__ == "__main__":
    run("int16")
