# RUN: tritonpipe check %s --target Ascend910B3 --select locked-atomic --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*i32", y: "*i64", out: "*i32"}, constexprs: {B: 64}}
@triton.jit
def locked(x, y, out, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    # expected-warning@+1[locked-atomic] {{under a lock}}
    tl.atomic_or(out + r, a)
    # expected-warning@+1[locked-atomic] {{under a lock}}
    tl.atomic_cas(out + B + r, a, a + 1)
    # expected-warning@+1[locked-atomic] {{under a lock}}
    tl.atomic_add(y + r, a.to(tl.int64))
    # expected-warning@+1[locked-atomic] {{under a lock}}
    old = tl.atomic_add(out + 2 * B + r, a)
    tl.store(x + r, old)


# tritonpipe: kernel {signature: {x: "*i32", out: "*i32"}, constexprs: {B: 64}}
@triton.jit
def ok_in_hardware(x, out, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    tl.atomic_add(out + r, a)
    tl.atomic_max(out + B + r, a)
    tl.atomic_min(out + 2 * B + r, a)
