# RUN: tritonpipe check %s --target Ascend910B3 --select miscompiled --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", d: i32}, constexprs: {B: 256}}
@triton.jit
def with_a_scalar(x, out, d, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    # expected-error@+1[miscompiled] {{is wrong wherever its scalar side is true}}
    b = tl.where((a < 0) != (d < 0), a, 1.0)
    # expected-error@+1[miscompiled] {{comparison of bools}}
    b += tl.where((d > 4) == (a > 4), a, 2.0)
    # expected-error@+1[miscompiled] {{comparison of bools}}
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


# tritonpipe: kernel {signature: {x: "*u32", y: "*u8", out: "*i64"}}
@triton.jit
def unsigned(x, y, out):
    r = tl.arange(0, 64)
    a, b = tl.load(x + r), tl.load(x + 64 + r)
    # expected-warning@+1[miscompiled] {{this unsigned shift is wrong for values whose top bit is set}}
    c = a >> 4
    # expected-warning@+1[miscompiled] {{unsigned shift}}
    c += (b >> 24) & 0x1FF
    # expected-warning@+1[miscompiled] {{unsigned maximum}}
    c += tl.maximum(a, b)
    # expected-warning@+1[miscompiled] {{unsigned product}}
    c += tl.umulhi(a, b)
    # expected-warning@+1[miscompiled] {{unsigned product}}
    c += tl.umulhi(tl.load(x), tl.load(x + 1))
    # expected-warning@+1[miscompiled] {{unsigned product}}
    c += tl.umulhi(tl.load(x), 0xCCCCCCCD)
    # expected-note@+1[miscompiled] {{not those that a GPU gives}}
    c += tl.randint(7, r).to(tl.uint32)
    # expected-warning@+1[miscompiled] {{unsigned cast}}
    tl.store(out + r, c.to(tl.int64))


# tritonpipe: kernel {signature: {x: "*u32", y: "*u8", out: "*i64"}}
@triton.jit
def ok_unsigned(x, y, out):
    r = tl.arange(0, 64)
    a, b = tl.load(x + r), tl.load(y + r)
    c = ((a & 0xFFFF) >> 4) + (tl.load(x) >> 4) + (b >> 2).to(tl.uint32)
    c += ((a >> 16) & 1) + ((a >> 24) & 0xFF) + ((r & 7).to(tl.uint32) & (a >> 28))
    tl.store(out + r, (c.to(tl.int32) >> 3).to(tl.int64) + (b > 3).to(tl.int64))


# tritonpipe: kernel {signature: {x: "*i32", y: "*i32", out: "*i32"}}
@triton.jit
def atomics(x, y, out):
    r = tl.arange(0, 8)
    # expected-error@+1[miscompiled] {{this atomic returns the new value}}
    old = tl.atomic_cas(y, 0, 1)
    # expected-error@+1[miscompiled] {{this exchange never writes its value}}
    tl.store(out + r, old + tl.atomic_xchg(x + r, 1))


# tritonpipe: kernel {signature: {x: "*i32", y: "*i32", out: "*i32"}}
@triton.jit
def ok_atomics(x, y, out):
    r = tl.arange(0, 8)
    tl.atomic_cas(y, 0, 1)
    old = tl.atomic_xchg(x + r, tl.load(out + r)) + tl.atomic_add(x + 8 + r, 1)
    tl.store(out + r, old + tl.atomic_or(y + 8, 1))


# tritonpipe: kernel {signature: {x: "*fp32", columns: "*i64", out: "*fp32", stride: i32}}
@triton.jit
def one_element(x, columns, out, stride):
    row, one = tl.program_id(0), tl.arange(0, 1)
    column = tl.load(columns + row + one)
    # expected-error@+1[miscompiled] {{this load ignores the scalar part of its offset}}
    tl.store(out + row + one, tl.load(x + row * stride + column))


# tritonpipe: kernel {signature: {x: "*fp32", columns: "*i64", out: "*fp32", stride: i32}}
@triton.jit
def ok_indexed(x, columns, out, stride):
    row, one, two = tl.program_id(0), tl.arange(0, 1), tl.arange(0, 2)
    picked = tl.load(x + row * stride + tl.load(columns + row))
    picked += tl.sum(tl.load(x + tl.load(columns + one)) + tl.load(x + row * stride + one))
    tl.store(out + row, picked + tl.sum(tl.load(x + row * stride + tl.load(columns + two))))


# tritonpipe: kernel {signature: {a: "*fp16", b: "*fp16", out: "*fp32"}}
@triton.jit
def split_k(a, b, out):
    r = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    part = tl.program_id(0) * 256 + r
    # expected-error@+1[miscompiled] {{this atomic gets garbage in place of its operand}}
    tl.atomic_add(out + r, tl.dot(tl.load(a + part), tl.load(b + part)))


# tritonpipe: kernel {signature: {a: "*fp16", b: "*fp16", out: "*fp32"}}
@triton.jit
def ok_parts(a, b, out):
    part = tl.program_id(0) * 256 + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tl.store(out + part, tl.dot(tl.load(a + part), tl.load(b + part)))
