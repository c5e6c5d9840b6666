"""No mask: the host counts on the kernel to clear its padding too."""

import triton
import triton.language as tl
from arrays import noise

UNSEEN = [(70000,), (5,)]


@triton.jit
def clear(out, BLOCK: tl.constexpr):
    tl.store(out + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 0.0)


def run(n):
    out = noise(triton.cdiv(n, 65536) * 65536)
    clear[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](out, BLOCK=65536)
    return [out]


if __name__ == "__main__":
    run(131072)
