# RUN: tritonpipe check %s --target Ascend910B3 --select dropped-combiner --verify-findings

import triton
import triton.language as tl


@triton.jit
def largest_magnitude(a, b):
    return tl.maximum(tl.abs(a), tl.abs(b))


@triton.jit
def log_sum_exp(a, b):
    top = tl.maximum(a, b)
    return top + tl.log(tl.exp(a - top) + tl.exp(b - top))


@triton.jit
def saturating_sum(a, b):
    return tl.minimum(a + b, 100)


@triton.jit
def product(a, b):
    return b * a


@triton.jit
def pick_larger(a, i, b, j):
    return tl.where(a > b, a, b), tl.where(a > b, i, j)


@triton.jit
def pick_larger_magnitude(a, i, b, j):
    first = tl.abs(a) > tl.abs(b)
    return tl.where(first, a, b), tl.where(first, i, j)


# tritonpipe: kernel {signature: {x: "*fp32", y: "*i64", out: "*fp32"}, constexprs: {M: 16, N: 64}}
@triton.jit
def one_tensor(x, y, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * N + n)
    # expected-error@+1[dropped-combiner] {{compiles to a plain max}}
    c = tl.reduce(a, 1, largest_magnitude)
    # expected-error@+1[dropped-combiner] {{compiles to a plain sum}}
    c += tl.reduce(a, 1, log_sum_exp)
    # expected-error@+1[dropped-combiner] {{compiles to a plain min}}
    c += tl.reduce(tl.load(y + m * N + n), 1, saturating_sum)
    tl.store(out + tl.arange(0, M), c)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*i32"}, constexprs: {B: 256}}
@triton.jit
def two_tensors(x, out, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    # expected-error@+1[dropped-combiner] {{compiles to a plain argmax, which ignores its second tensor}}
    _, offset = tl.reduce((a, tl.program_id(0) * B + r), 0, pick_larger)
    # expected-error@+1[dropped-combiner] {{compiles to a plain argmax, which is not what its combiner computes}}
    _, position = tl.reduce((a, r), 0, pick_larger_magnitude)
    tl.store(out, offset + position)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32"}, constexprs: {M: 16, N: 64}}
@triton.jit
def ok_reductions(x, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * N + n)
    c = tl.max(tl.abs(a), 1) + tl.reduce(a, 1, product) + tl.sum(a.to(tl.float16), 1)
    c += tl.argmin(a, 1) + tl.sum(tl.argmax(a, 0), 0)
    _, position = tl.reduce((a, tl.broadcast_to(n, (M, N))), 1, pick_larger)
    tl.store(out + tl.arange(0, M), c + position)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32"}, constexprs: {B: 256}}
@triton.jit
def ok_scan(x, out, B: tl.constexpr):
    r = tl.arange(0, B)
    tl.store(out + r, tl.associative_scan(tl.load(x + r), 0, log_sum_exp))
