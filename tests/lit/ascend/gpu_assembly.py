# RUN: tritonpipe check %s --target Ascend910B3 --select gpu-assembly --verify-findings

import triton
import triton.language as tl


@triton.jit
def ptx(x):
    r = tl.arange(0, 4)
    v = tl.load(x + r)
    # expected-error@+1[gpu-assembly] {{`shl.b64`}}
    tl.store(x + r, tl.inline_asm_elementwise("shl.b64 $0, $1, 3;", "=l,l", [v], tl.int64, True, 1))


@triton.jit
def own(x):
    r = tl.arange(0, 4)
    v = tl.load(x + r)
    twice = tl.inline_asm_elementwise("ADD.s64 $0, $1, $2", "=l,l,l", [v, v], tl.int64, True, 1)
    tl.store(x + r, twice)


ptx[(1,)](triton.MockTensor(tl.int64))
own[(1,)](triton.MockTensor(tl.int64))
