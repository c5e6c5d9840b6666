# RUN: tritonpipe check %s --target Ascend910B3 --select discrete-access --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32", y: "*i32", out: "*fp32", n: i32},
#   constexprs: {B: 64}}
@triton.jit
def element_indices(x, y, out, n, B: tl.constexpr):
    r = tl.arange(0, B)
    b = tl.load(y + r)
    # expected-warning@+1[discrete-access] {{load moves one element at a time, because its index is loaded from memory (a gather)}}
    c = tl.load(x + b, mask=r < n, other=0.0)
    # expected-warning@+1[discrete-access] {{its index wraps around}}
    c += tl.load(x + r % n)
    # expected-warning@+1[discrete-access] {{its index is divided}}
    c += tl.load(x + r // 4)
    # expected-warning@+1[discrete-access] {{its index is divided}}
    c += tl.load(x + (r >> 1))
    # expected-warning@+1[discrete-access] {{its index runs backwards}}
    c += tl.load(x + (B - 1 - r))
    # expected-warning@+1[discrete-access] {{its index is not of the form}}
    c += tl.load(x + tl.minimum(r, n))
    # expected-warning@+1[discrete-access] {{store moves one element at a time, because its index is loaded from memory (a scatter)}}
    tl.store(out + b, c, mask=b >= 0)
    # expected-warning@+1[discrete-access] {{this atomic moves one element}}
    tl.atomic_add(out + B + b, c)
    # expected-warning@+1[discrete-access] {{this atomic moves one element}}
    tl.atomic_or(y + b, 1)


# tritonpipe: kernel {signature: {x: "*fp32", y: "*i32", out: "*fp32", n: i32},
#   constexprs: {B: 64}}
@triton.jit
def ok_element_indices(x, y, out, n, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    c = tl.gather(a, tl.load(y + r), 0) + tl.gather(a, B - 1 - r, 0)
    c += tl.load(x + r, mask=r < n, other=0.0)
    quarter = tl.load(x + tl.arange(0, B // 4))
    c += tl.reshape(tl.broadcast_to(quarter[:, None], (B // 4, 4)), (B,))
    tl.atomic_add(out + r, c)


# tritonpipe: kernel {signature: {x: "*fp32", y: "*i64", out: "*fp32", rows: i32},
#   constexprs: {M: 16, N: 64}}
@triton.jit
def row_indices(x, y, out, rows, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    # expected-warning@+1[discrete-access] {{this load moves one row at a time, because its index is loaded from memory (a gather)}}
    c = tl.load(x + tl.load(y + m) * N + n)
    # expected-warning@+1[discrete-access] {{this load moves one row at a time, because its index wraps around}}
    c += tl.load(x + (m % rows) * N + n)
    tl.store(out + m * N + n, c)


# tritonpipe: kernel {signature: {x: "*fp32", y: "*i64", out: "*fp32", rows: i32},
#   constexprs: {B: 64}}
@triton.jit
def ok_scalar_row_indices(x, y, out, rows, B: tl.constexpr):
    r = tl.arange(0, B)
    for row in range(rows):
        page = tl.load(y + row)
        tl.store(out + page * B + r, tl.load(x + (page % rows) * B + r), mask=page >= 0)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", unit: "i32:1", pitch: i32, step: i32},
#   constexprs: {M: 8, N: 32}}
@triton.jit
def strides(x, out, unit, pitch, step, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    # expected-warning@+1[discrete-access] {{its innermost stride (`step`) is unknown until run time}}
    c = tl.load(x + m * pitch + n * step, mask=n < pitch)
    # expected-warning@+1[discrete-access] {{its innermost stride is 8}}
    c += tl.load(x + m * unit + n * M)
    # expected-warning@+1[discrete-access] {{this store is not contiguous, because its innermost stride is 3}}
    tl.store(out + m * pitch + n * 3, c)
    # expected-warning@+1[discrete-access] {{its innermost stride (`pitch`) is unknown until run time}}
    column = tl.load(x + m * pitch + tl.arange(0, 1)[None, :] * step)
    tl.store(out + m, column)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", pitch: i32, step: "i32:1"},
#   constexprs: {M: 16, N: 32}}
@triton.jit
def ok_strides(x, out, pitch, step, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    c = tl.load(x + m * pitch + n * step, mask=n < pitch)
    c += tl.trans(tl.load(x + tl.arange(0, N)[:, None] * M + tl.arange(0, M)[None, :]))
    c += tl.load(tl.make_block_ptr(x, (M, N), (1, pitch), (0, 0), (M, N), (0, 1)))
    tl.store(out + m * 101 + n, c)


# tritonpipe: kernel {signature: {x: "*fp16", y: "*fp16", out: "*fp16"}, constexprs: {M: 8, N: 32}}
@triton.jit
def ok_rope(x, y, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    even, odd = tl.load(x + m * 2 * N + 2 * n), tl.load(x + m * 2 * N + 2 * n + 1)
    cos, sin = tl.load(y + n), tl.load(y + N + n)
    tl.store(out + m * 2 * N + 2 * n, even * cos - odd * sin)
    tl.store(out + m * 2 * N + 2 * n + 1, odd * cos + even * sin)


# tritonpipe: kernel {signature: {x: "*fp16", y: "*i32", out: "*fp32", pitch: i32},
#   constexprs: {M: 32, N: 32}}
@triton.jit
def paged_dot(x, y, out, pitch, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    # expected-warning@+1[discrete-access] {{its innermost stride (`pitch`) is unknown}}
    a = tl.load(x + m + n * pitch)
    # expected-warning@+1[discrete-access] {{one row at a time}}
    b = tl.load(x + tl.load(y + m) * N + n)
    # expected-warning@+1[discrete-access] {{this store is not contiguous, because its innermost stride is 4}}
    tl.store(out + m * 512 + n * 4, tl.dot(a, b))


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", n: i32}, constexprs: {B: 64}}
@triton.jit
def wrapped_pointers_in_a_loop(x, out, n, B: tl.constexpr):
    r = tl.arange(0, B)
    pointers = x + r % n
    c = tl.zeros((B,), tl.float32)
    for _ in range(n):
        # expected-warning@+1[discrete-access] {{its index wraps around}}
        c += tl.load(pointers)
        pointers += n
    tl.store(out + r, c)
