"""A kernel with a spare cast, which triton-ascend keeps."""

import triton
import triton.language as tl


@triton.jit
def ramp(out, BLOCK: tl.constexpr):
    steps = tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(0) * BLOCK + steps, steps.to(tl.int64).to(tl.float32))
