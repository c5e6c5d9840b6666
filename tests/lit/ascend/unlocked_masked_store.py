# RUN: tritonpipe check %s --target Ascend910B3 --select unlocked-masked-store --verify-findings
# RUN: tritonpipe check %s --target Ascend950PR_9589 --select unlocked-masked-store \
# RUN:   --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", n: i32}, constexprs: {B: 256}}
@triton.jit
def irregular_masks(x, out, n, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    # expected-warning@+1[unlocked-masked-store] {{rewrites the elements that its mask leaves out, with no lock}}
    tl.store(out + r, a, mask=(r < n) & (a > 0))
    # expected-warning@+1[unlocked-masked-store] {{with no lock}}
    tl.store(out + B + r, a, mask=(r & 1) == 0)


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp32"}, constexprs: {M: 32, N: 32}}
@triton.jit
def triangle_of_a_dot(x, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * N + n)
    # expected-warning@+1[unlocked-masked-store] {{with no lock}}
    tl.store(out + m * N + n, tl.dot(a, a), mask=m >= n)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", low: i32, high: i32},
#   constexprs: {B: 256}}
@triton.jit
def ok_ranges_and_scalars(x, out, low, high, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    tl.store(out + r, a, mask=(r >= low) & (r < high))
    tl.store(out + B + r, a, mask=tl.program_id(0) < high)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", n: i32}, constexprs: {B: 256}}
@triton.jit
def ok_own_select(x, out, n, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    tl.store(out + r, tl.where(a > 0, a, tl.load(out + r, mask=r < n)), mask=r < n)


# tritonpipe: kernel {signature: {x: "*fp32", y: "*i32", out: "*fp32"}, constexprs: {B: 256}}
@triton.jit
def ok_atomics_and_scatter(x, y, out, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    b = tl.load(y + r)
    tl.atomic_add(out + r, a, mask=a > 0)
    tl.atomic_or(y + r, tl.where(a > 0, b, 0))
    tl.store(out + b, a, mask=b >= 0)
