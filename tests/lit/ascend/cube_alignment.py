# RUN: tritonpipe check %s --target Ascend910B3 --select cube-alignment --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp32", pitch: i32},
#   constexprs: {M: 64, N: 64}}
@triton.jit
def short_rows(x, out, pitch, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * pitch + n)
    c = tl.exp(tl.dot(a, a))
    # expected-note@+1[cube-alignment] {{this store moves rows of 256 bytes}}
    tl.store(out + m * pitch + n, c)


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp32", pitch: i32},
#   constexprs: {M: 32, N: 256}}
@triton.jit
def ok_long_and_adjacent_rows(x, out, pitch, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * M + tl.arange(0, M)[None, :])
    tl.store(out + m * pitch + n, tl.exp(tl.dot(a, tl.load(x + m * pitch + n))))


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp32", pitch: i32},
#   constexprs: {M: 64, N: 64}}
@triton.jit
def ok_cube_alone(x, out, pitch, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * pitch + n)
    tl.store(out + m * pitch + n, tl.dot(a, a))


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", pitch: i32},
#   constexprs: {M: 64, N: 64}}
@triton.jit
def ok_vector_alone(x, out, pitch, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    tl.store(out + m * pitch + n, tl.exp(tl.load(x + m * pitch + n)))


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp32", pitch: i32},
#   constexprs: {M: 32, N: 128}}
@triton.jit
def load_straight_into_the_cube(x, out, pitch, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M), tl.arange(0, N)
    pointers = x + m[:, None] * pitch + n[None, :]
    # expected-note@+1[cube-alignment] {{this load moves rows of 256 bytes}}
    a = tl.load(pointers)
    b = tl.load(x + n[:, None] * M + m[None, :])
    tl.store(out + m[:, None] * M + m[None, :], tl.exp(tl.dot(a, b)))
