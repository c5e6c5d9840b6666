# RUN: tritonpipe check %s -t cuda:90 -t hip:gfx942 --select thread-limit --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32:16"}, options: {num_warps: 64}, targets: cuda}
@triton.jit
def warps(x):  # expected-error[thread-limit] {{has 2048 threads, and cuda:90 allows 1024}}
    tl.store(x + tl.arange(0, 8192), 0.0)


# The same 32 warps fit on NVIDIA.
# tritonpipe: kernel {signature: {x: "*fp32:16"}, options: {num_warps: 32}}
@triton.jit
def waves(x):  # expected-error[thread-limit] {{has 2048 threads, and hip:gfx942 allows 1024}}
    tl.store(x + tl.arange(0, 8192), 0.0)


# An H100 refuses the first, with a limit of 512, and runs the other two.
# tritonpipe: kernel {signature: {x: "*fp32:16", n: i32}, constexprs: {B: 32768},
#   options: {num_warps: 32, maxnreg: 128}, targets: cuda}
@triton.jit
def registers(x, n, B: tl.constexpr):  # expected-error[thread-limit] {{cuda:90 allows 512 with}}
    heavy(x, n, B)


# tritonpipe: kernel {name: ok_capped, signature: {x: "*fp32:16", n: i32}, constexprs: {B: 32768},
#   options: {num_warps: 32, maxnreg: 64}, targets: cuda}
# tritonpipe: kernel {name: ok_fewer, signature: {x: "*fp32:16", n: i32}, constexprs: {B: 16384},
#   options: {num_warps: 16, maxnreg: 255}, targets: cuda}
@triton.jit
def heavy(x, n, B: tl.constexpr):
    r = tl.arange(0, B)
    a, b, c = tl.load(x + r), tl.load(x + B + r), tl.load(x + 2 * B + r)
    for _ in range(n):
        a = a * b + c
        b = b * c + a
        c = c * a + b
    tl.store(x + r, a + b + c + 1)
