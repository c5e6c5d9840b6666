# RUN: tritonpipe check %s --target Ascend910B3 --select bool-comparison --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", d: i32}, constexprs: {B: 256}}
@triton.jit
def with_a_scalar(x, out, d, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    # expected-error@+1[bool-comparison] {{is wrong wherever its scalar side is true}}
    b = tl.where((a < 0) != (d < 0), a, 1.0)
    # expected-error@+1[bool-comparison] {{comparison of bools}}
    b += tl.where((d > 4) == (a > 4), a, 2.0)
    # expected-error@+1[bool-comparison] {{comparison of bools}}
    b += tl.where((a > 9) != True, a, 3.0)  # noqa: E712
    tl.store(out + r, b)


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp16", d: i32}, constexprs: {B: 256}}
@triton.jit
def ok_other_spellings(x, out, d, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    b = tl.where((a < 0) ^ (d < 0), a, 1.0)
    b += tl.where((a < 0) != (a > -3), a, 2.0)
    b += tl.where((a > 9) == False, a, 3.0)  # noqa: E712
    b += tl.where((a > 5).to(tl.float16) == -1.0, a, 4.0)
    b += tl.where((a > 6).to(tl.int32) != (d < 0).to(tl.int32), a, 5.0)
    tl.store(out + r, b)
