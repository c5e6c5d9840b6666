# RUN: tritonpipe check %s --target Ascend910B3 --select scalarized-loop --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", n: i32}, constexprs: {B: 256}}
@triton.jit
def wide_offsets_in_where(x, out, n, B: tl.constexpr):
    r = tl.program_id(0).to(tl.int64) * B
    # expected-warning@+1[scalarized-loop] {{i64 addition runs one element at a time, in a loop of 256 trips}}
    r += tl.arange(0, B)
    # expected-warning@+1[scalarized-loop] {{i64 comparison}}
    inside = r < n
    tl.store(out + r, tl.where(inside, tl.load(x + r, mask=inside), -1.0))


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", n: i32}, constexprs: {B: 256}}
@triton.jit
def ok_wide_base_with_narrow_offsets(x, out, n, B: tl.constexpr):
    base = tl.program_id(0).to(tl.int64) * B
    r = base + tl.arange(0, B)
    inside = tl.arange(0, B) < (n - base).to(tl.int32)
    tl.store(out + r, tl.where(inside, tl.load(x + r, mask=r < n), -1.0))


# tritonpipe: kernel {signature: {x: "*i64", out: "*i64", rows: i32}, constexprs: {M: 16, N: 32}}
@triton.jit
def i64_inside_a_users_loop(x, out, rows, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.int64)
    for row in range(rows):
        # expected-warning@+1[scalarized-loop] {{i64 division}}
        a = tl.load(x + row + m * N + n) // rows
        # expected-warning@+1[scalarized-loop] {{i64 maximum}}
        total = tl.maximum(total, a)
    # expected-warning@+1[scalarized-loop] {{i64 sum runs one element at a time, in a loop of 16x32 trips}}
    tl.store(out + tl.arange(0, M), tl.sum(total, 1))


# tritonpipe: kernel {signature: {x: "*i64", y: "*i32", out: "*i64"}, constexprs: {B: 64}}
@triton.jit
def i64_selects(x, y, out, B: tl.constexpr):
    r = tl.arange(0, B)
    keep = tl.load(y + r) > 0
    a = tl.load(x + r, mask=keep, other=1)
    # expected-warning@+1[scalarized-loop] {{i64 where runs one element at a time, in a loop of 64 trips}}
    tl.store(out + r, tl.where(tl.load(y + B + r) > 0, a, -1))
    # expected-warning@+1[scalarized-loop] {{i64 max runs}}
    tl.store(out + B, tl.max(a, 0))


# tritonpipe: kernel {signature: {x: "*i32", y: "*i16", out: "*i32"}, constexprs: {B: 256}}
@triton.jit
def integers(x, y, out, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    b = tl.load(y + r)
    # expected-warning@+1[scalarized-loop] {{i32 remainder}}
    c = a % 8
    # expected-warning@+1[scalarized-loop] {{i32 shift}}
    c += 1 << a
    # expected-warning@+1[scalarized-loop] {{i16 comparison}}
    c += tl.where(b < tl.load(y + B + r), 1, 0)
    # expected-warning@+1[scalarized-loop] {{i32 argmax}}
    c += tl.argmax(a, 0)
    # expected-warning@+1[scalarized-loop] {{i32 umulhi}}
    c += tl.umulhi(a, a)
    tl.store(out + r, c)


# tritonpipe: kernel {signature: {x: "*i32", y: "*i16", out: "*i64", shift: i32},
#   constexprs: {B: 256}}
@triton.jit
def ok_integers(x, y, out, shift, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    b = tl.load(y + r)
    c = (a & 7) + (a >> shift) + tl.where(b.to(tl.int32) < 3, 1, 0) + tl.argmax(a.to(tl.float32), 0)
    tl.store(out + r, (c.to(tl.int64) & 255) ^ tl.load(out + r))


@triton.jit
def larger(a, b):
    return tl.maximum(a, b)


# tritonpipe: kernel {signature: {x: "*fp32", y: "*i32", out: "*fp32"}, constexprs: {M: 16, N: 32}}
@triton.jit
def rearrangements(x, y, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * N + n)
    # expected-warning@+1[scalarized-loop] {{f32 cumprod runs one element at a time, in a loop of 16x31 trips}}
    c = tl.cumprod(a, 1)
    # expected-warning@+1[scalarized-loop] {{f32 scan}}
    c = tl.associative_scan(c, 0, larger)
    # expected-warning@+1[scalarized-loop] {{f32 gather}}
    c = tl.gather(c, tl.load(y + m * N + n), 0)
    # expected-warning@+1[scalarized-loop] {{f32 flip runs one element at a time, in a loop of 512 trips}}
    c = tl.flip(c, 1)
    tl.store(out + m * N + n, c)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32"}, constexprs: {M: 16, N: 32}}
@triton.jit
def ok_rearrangements(x, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * N + n)
    c = tl.trans(tl.cumprod(tl.trans(a), 0))
    c = tl.gather(c, tl.broadcast_to(N - 1 - n, (M, N)), 1)
    tl.store(out + m * N + n, c)


# tritonpipe: kernel {signature: {x: "*i32", out: "*fp32", seed: i32}, constexprs: {B: 32}}
@triton.jit
def library_functions(x, out, seed, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    # expected-warning@+1[scalarized-loop] {{i32 histogram}}
    counts = tl.histogram(a, B)
    # expected-warning@+1[scalarized-loop] {{i32 umulhi}}
    tl.store(out + r, counts * tl.rand(seed, r))


# tritonpipe: kernel {signature: {x: "*i32", out: "*i32"}, constexprs: {B: 32}}
@triton.jit
def ok_histogram_by_comparison(x, out, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    tl.store(out + r, tl.sum((a[:, None] == r[None, :]).to(tl.int32), 0))


# tritonpipe: kernel {signature: {x: "*fp32", y: "*i32", out: "*fp32", steps: i32},
#   constexprs: {B: 64}}
@triton.jit
def advanced_irregular_pointers(x, y, out, steps, B: tl.constexpr):
    r = tl.arange(0, B)
    pointers = x + tl.load(y + r)
    c = tl.zeros((B,), tl.float32)
    for _ in range(steps):
        c += tl.load(pointers)
        # expected-warning@+1[scalarized-loop] {{i64 addition}}
        pointers += B
    tl.store(out + r, c)


# tritonpipe: kernel {signature: {x: "*fp32", y: "*i32", out: "*fp32", steps: i32},
#   constexprs: {B: 64}}
@triton.jit
def ok_rebuilt_irregular_pointers(x, y, out, steps, B: tl.constexpr):
    r = tl.arange(0, B)
    b = tl.load(y + r)
    c = tl.zeros((B,), tl.float32)
    for step in range(steps):
        c += tl.load(x + step * B + b)
    tl.store(out + r, c)


# tritonpipe: kernel {signature: {x: "*i64", out: "*i64"}}
@triton.jit
def ok_users_scalar_loop(x, out):
    for i in range(64):
        tl.store(out + i, tl.load(x + i) % 7)


# tritonpipe: kernel {signature: {x: "*fp16", y: "*fp16", out: "*fp32", length: i64},
#   constexprs: {M: 32, N: 32}}
@triton.jit
def pipelined_dot(x, y, out, length, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * N + n)
    c = tl.zeros((M, N), tl.float32)
    for start in range(0, length, N):
        scores = tl.dot(a, tl.load(y + (start + m) * N + n))
        # expected-warning@+1[scalarized-loop] {{i64 comparison runs one element at a time, in a loop of 32 trips}}
        inside = n < length - start
        c += tl.where(inside, tl.exp(scores), 0.0) * tl.max(scores)
    tl.store(out + m * N + n, c)


# The result takes the place of the operand in UB, which does not make the loop a scan.
# tritonpipe: kernel {signature: {x: "*i32", out: "*i32"}}
@triton.jit
def in_place(x, out):
    for block in range(tl.program_id(0) + 1):
        r = block * 256 + tl.arange(0, 256)
        # expected-warning@+1[scalarized-loop] {{i32 remainder}}
        tl.store(out + r, tl.load(x + r) % 7)
