# RUN: tritonpipe check %s --target Ascend910B3 --select inexact-division --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*i32", out: "*i32", n: i32}, constexprs: {B: 256}}
@triton.jit
def divisions(x, out, n, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    # expected-warning@+1[inexact-division] {{this i32 division is computed in fp32, so it can be wrong past 2**24}}
    c = a // 64
    # expected-warning@+1[inexact-division] {{i32 division}}
    c += (tl.program_id(0) * B + r) // n
    # expected-warning@+1[inexact-division] {{i32 division}}
    c += tl.cdiv(a, 7)
    # expected-warning@+1[inexact-division] {{i32 division}}
    c += (r * 70000) // 3
    b = tl.load(x + B + r)
    ratio = a / b
    # expected-warning@+1[inexact-division] {{i32 division}}
    c += a // b
    tl.store(out + B + r, ratio.to(tl.int32, bitcast=True))
    tl.store(out + r, c)


# tritonpipe: kernel {signature: {x: "*i32", y: "*i16", out: "*i32", n: i32}, constexprs: {B: 256}}
@triton.jit
def ok_small_dividends(x, y, out, n, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    b = tl.load(y + r)
    c = r // n + (r * 60000) // 3 + (a & 0xFFFF) // n + (a % 100) // 7 + (a >> 8) // n
    c += b.to(tl.int32) // n + b // b + tl.minimum(tl.maximum(a, 0), 1000) // n
    tl.store(out + r, c)


# tritonpipe: kernel {signature: {x: "*i32", out: "*i32", n: i32}, constexprs: {M: 8, N: 32}}
@triton.jit
def reduced_dividends(x, out, n, M: tl.constexpr, N: tl.constexpr):
    m = tl.arange(0, M)
    a = tl.load(x + m[:, None] * N + tl.arange(0, N)[None, :])
    c = tl.sum((a > 0).to(tl.int32), 1) // n + tl.argmax(a, 1) // n + tl.max(a & 0xFFFFF, 1) // n
    # expected-warning@+1[inexact-division] {{i32 division}}
    c += tl.sum(a & 0xFFFFF, 1) // n
    tl.store(out + m, c)


# tritonpipe: kernel {signature: {x: "*i32", out: "*i32", n: i32}, constexprs: {B: 256}}
@triton.jit
def ok_not_in_fp32(x, out, n, B: tl.constexpr):
    r = tl.program_id(0) * B + tl.arange(0, B)
    a = tl.load(x + r // n)
    c = (a >> 6) + (a.to(tl.int64) // n).to(tl.int32) + tl.program_id(0) // n
    tl.store(out + r, c)


# tritonpipe: kernel {signature: {x: "*i32", out: "*i32", n: i32}, constexprs: {B: 256}}
@triton.jit
def ok_deliberate_float_division(x, out, n, B: tl.constexpr):
    r = tl.arange(0, B)
    tl.store(out + r, (tl.load(x + r) / n).to(tl.int32))
