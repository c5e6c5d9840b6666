# RUN: tritonpipe check %s --target cuda:90 --until ttir --select unintended-fp64 --verify-findings

import triton
import triton.language as tl
from triton.language.extra import libdevice


# tritonpipe: kernel {signature: {x: "*fp32", scale: fp64, eps: fp64}}
@triton.jit
def scalar_arguments(x, scale, eps):
    i = tl.arange(0, 64)
    a = tl.load(x + i)
    b = a * scale  # expected-warning[unintended-fp64] {{`scale` is an fp64 scalar}}
    c = tl.exp(b) + 1
    d = a - scale
    tl.store(x + i, c / d)
    small = a < eps  # expected-warning[unintended-fp64] {{`eps` is an fp64 scalar}}
    tl.store(x + 64 + i, 0.0, mask=small)


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def constants(x):
    i = tl.arange(0, 64)
    a = tl.load(x + i)
    eps = 1e-50
    tl.store(x + i, a + eps)  # expected-warning[unintended-fp64] {{1e-50 does not fit in fp32}}
    two = tl.full([], 2.0, tl.float64)
    power = libdevice.pow(two, tl.load(x).to(tl.float64))  # expected-warning[unintended-fp64]
    tl.store(x, power)


@triton.jit
def squared(value):
    return value * value  # expected-warning[unintended-fp64] {{tl.float64}}


# tritonpipe: kernel {signature: {x: "*fp32", n: i32}}
@triton.jit
def casts(x, n):
    i = tl.arange(0, 64)
    total = tl.zeros((64,), tl.float64)
    for start in range(0, n, 64):
        total += tl.load(x + start + i)  # expected-warning[unintended-fp64] {{tl.float64}}
    tl.store(x, tl.sum(total) / n)
    wide = tl.load(x + 1).to(tl.float64)
    tl.store(x + 1, squared(wide))
    summed = tl.sum(tl.load(x + 2 + i).to(tl.float64))  # expected-warning[unintended-fp64]
    tl.store(x + 2, summed + 1)
    tl.store(x + 3, -tl.load(x + 3).to(tl.float64))  # expected-warning[unintended-fp64]


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp64", scale: fp64}}
@triton.jit
def stores_fp64(x, out, scale):
    i = tl.arange(0, 64)
    tl.store(out + i, tl.load(x + i) * scale)


# tritonpipe: kernel {signature: {x: "*fp32", bits: "*i64", scale: fp64, unused: fp64}}
@triton.jit
def no_accidental_arithmetic(x, bits, scale, unused):
    i = tl.arange(0, 64)
    a = tl.load(x + i) * scale.to(tl.float32) + 1e-30
    tl.store(x + i, tl.where(i < 3, a, float("-inf")).to(tl.float64))
    real = tl.load(bits + i).to(tl.float64, bitcast=True)
    tl.store(bits + i, (real * 2).to(tl.int64, bitcast=True))
