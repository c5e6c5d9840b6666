# RUN: tritonpipe check %s --target Ascend910B3 --select unsupported --verify-findings

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def add_two(a, b, c, d):
    return a + c, b + d


@triton.jit
def add_three(a, b, c, d, e, f):
    return a + d, b + e, c + f


@triton.jit
def log_add(a, b):
    return tl.log(tl.exp(a) + tl.exp(b))


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def fp64_cast(x):
    r = tl.arange(0, 64)
    a = tl.load(x + r)
    # expected-error@+1[unsupported] {{no fp64}}
    b = a.to(tl.float64)
    tl.store(x + r, 1 / b)


# tritonpipe: kernel {signature: {x: "*fp32", n: i32}}
@triton.jit
def fp64_in_a_loop(x, n):
    r = tl.arange(0, 64)
    total = tl.zeros((64,), tl.float64)
    for i in range(n):
        # expected-error@+1[unsupported] {{no fp64}}
        total += tl.load(x + i * 64 + r)
    tl.store(x + r, total)


# tritonpipe: kernel {signature: {x: "*fp64"}}
@triton.jit
def fp64_stored(x):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{no fp64}}
    tl.store(x + r, 1.0)


# tritonpipe: kernel {signature: {x: "*fp64"}}
@triton.jit
def fp64_scalar(x):
    # expected-error@+1[unsupported] {{no fp64}}
    tl.store(x, tl.load(x) * 2)


# tritonpipe: kernel {signature: {x: "*fp64", n: i32}}
@triton.jit
def fp64_padding(x, n):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{no fp64}}
    a = tl.load(x + r, r < n, 0.0)
    tl.store(x + r, a)


# tritonpipe: kernel {signature: {x: "*fp64"}}
@triton.jit
def fp64_function(x):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{no fp64}}
    tl.store(x + r, tl.exp(tl.load(x + r)))


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def fp8(x):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{no fp8}}
    tl.store(x + r, tl.load(x + r).to(tl.float8e5))


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def tf32(x):
    r = tl.arange(0, 64)
    a = tl.load(x + r[:, None] * 64 + r[None, :])
    # expected-error@+1[unsupported] {{no tf32}}
    tl.dot(a, a, input_precision="tf32")


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def allows_tf32(x):
    r = tl.arange(0, 64)
    a = tl.load(x + r[:, None] * 64 + r[None, :])
    # expected-error@+1[unsupported] {{no tf32}}
    tl.dot(a, a, allow_tf32=True)


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def missing_function(x):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{no libdevice.j0}}
    tl.store(x + r, libdevice.j0(tl.load(x + r)))


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def missing_from_ascends_own(x):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{no libdevice.j1}}
    tl.store(x + r, tl.extra.ascend.libdevice.j1(tl.load(x + r)))


# tritonpipe: kernel {signature: {x: "*i32"}}
@triton.jit
def gpu_extension(x):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{nothing from tl.extra.cuda}}
    tl.store(x + r, tl.extra.cuda.smid())


# tritonpipe: kernel {signature: {x: "*i32"}}
@triton.jit
def gpu_assembly(x):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{inline assembly}}
    a = tl.inline_asm_elementwise("mov.u32 $0, 1;", "=r", [], tl.int32, False, 1)
    tl.store(x + r, a)


# tritonpipe: kernel {signature: {x: "*fp32", n: i32}}
@triton.jit
def boolean_chain(x, n):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{only two operands}}
    if n > 0 and n < 9 and n != 4:
        tl.store(x + r, 1.0)


# tritonpipe: kernel {signature: {x: "*i32"}}
@triton.jit
def gathers_integers(x):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{does not take int32}}
    tl.store(x + r, tl.gather(tl.load(x + r), 63 - r, 0))


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def reduces_three(x):
    r = tl.arange(0, 64)
    a = tl.load(x + r)
    # expected-error@+1[unsupported] {{three or more}}
    p, q, s = tl.reduce((a, a * a, a + 1), 0, add_three)
    tl.store(x, p + q + s)


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def reduces_two(x):
    r = tl.arange(0, 64)
    a = tl.load(x + r)
    # expected-error@+1[unsupported] {{this combiner}}
    p, q = tl.reduce((a, a * a), 0, add_two)
    tl.store(x, p + q)


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def own_combiner(x):
    r = tl.arange(0, 64)
    a = tl.load(x + r)
    top = tl.max(a)
    # expected-error@+1[unsupported] {{this combiner}}
    tl.store(x, tl.reduce(a - top, 0, log_add))


# tritonpipe: kernel {signature: {x: "*i32"}}
@triton.jit
def sorts_integers(x):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{tl.sort}}
    tl.store(x + r, tl.sort(tl.load(x + r)))


# tritonpipe: kernel {signature: {x: "*u32"}}
@triton.jit
def compares_unsigned(x):
    r = tl.arange(0, 64)
    a = tl.load(x + r)
    # expected-error@+1[unsupported] {{unsigned}}
    small = a < 7
    tl.store(x + r, tl.where(small, a, 0))


# tritonpipe: kernel {signature: {x: "*fp32", n: i32}}
@triton.jit
def chooses_a_pointer(x, n):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{chosen at run time}}
    if n > 0:
        x += 64
    tl.store(x + r, 1.0)


# tritonpipe: kernel {signature: {x: "*fp32", n: i32}}
@triton.jit
def pointers_leave_a_loop(x, n):
    r = tl.arange(0, 64)
    p = x + r
    # expected-error@+1[unsupported] {{after the loop}}
    for _ in range(n):
        p += 64
    tl.store(p, 1.0)


# tritonpipe: kernel {signature: {x: "*i64"}}
@triton.jit
def casts_addresses(x):
    r = tl.arange(0, 64)
    # expected-error@+1[unsupported] {{tensor of addresses}}
    p = tl.load(x + r).to(tl.pointer_type(tl.float32))
    tl.store(p, 1.0)


# tritonpipe: kernel {signature: {x: "*fp32", n: i32}}
@triton.jit
def ok_look_alikes(x, n):
    r = tl.arange(0, 64)
    p = x
    for _ in range(n):
        p += 64
    a = tl.load(p + r[:, None] * 64 + r[None, :])
    b = tl.sum(tl.dot(a, a, input_precision="hf32"), 1)
    tl.store(x + tl.where(n > 0, 64, 0) + r, libdevice.tanh(tl.sort(b)))


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def ok_other_mistake(x):
    # expected-error@+1[compile-error] {{missing is not defined}}
    tl.store(x, missing)  # noqa: F821
