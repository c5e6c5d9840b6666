"""One kernel for each way in which bishengir-compile ends on an Ascend910B3."""

import triton
import triton.language as tl


# tritonpipe: kernel {name: fits, signature: {x: "*fp32", n: i32}, constexprs: {B: 1024}, grid: [1]}
# tritonpipe: kernel {name: fits_once, signature: {x: "*fp32", n: i32}, constexprs: {B: 28672}}
# tritonpipe: kernel {name: fills_ub, signature: {x: "*fp32", n: i32}, constexprs: {B: 65536}}
@triton.jit
def increment(x, n, B: tl.constexpr):
    for start in range(0, n, B):
        r = start + tl.arange(0, B)
        a = tl.load(x + r)
        tl.store(x + r, a + 1)


# tritonpipe: kernel {name: mixed, signature: {x: "*fp16"}, constexprs: {M: 64, K: 32}}
# tritonpipe: kernel {name: fills_l1, signature: {x: "*fp16"}, constexprs: {M: 128, K: 2048}}
# tritonpipe: kernel {name: fills_l0c, signature: {x: "*fp16"}, constexprs: {M: 256, K: 16}}
@triton.jit
def product(x, M: tl.constexpr, K: tl.constexpr):
    m, k = tl.arange(0, M), tl.arange(0, K)
    a = tl.load(x + m[:, None] * K + k[None, :])
    b = tl.load(x + k[:, None] * M + m[None, :])
    tl.store(x + m[:, None] * M + m[None, :], tl.exp(tl.dot(a, b)))


# tritonpipe: kernel {signature: {x: "*i32"}}
@triton.jit
def refused(x):
    r = tl.arange(0, 64)
    tl.store(x + r, tl.sort(tl.load(x + r)))


# tritonpipe: kernel {signature: {x: "*fp64", y: "*fp32"}}
@triton.jit
def aborts(x, y):
    r = tl.arange(0, 64)
    tl.store(x + r, tl.load(y + r))
