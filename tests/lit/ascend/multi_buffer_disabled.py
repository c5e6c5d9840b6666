# RUN: tritonpipe check %s --target Ascend910B3 --verify-findings

import triton
import triton.language as tl


@triton.jit
def exponentiate(x, n, B: tl.constexpr):
    for start in range(0, n, B):
        r = start + tl.arange(0, B)
        tl.store(x + r, tl.exp(tl.load(x + r)))


# tritonpipe: kernel {signature: {x: "*fp32", n: i32}}
@triton.jit
def one_copy(x, n):  # expected-warning[multi-buffer-disabled] {{only without double buffering}}
    exponentiate(x, n, 32768)


# tritonpipe: kernel {signature: {x: "*fp32", n: i32}}
@triton.jit
def ok_two_copies(x, n):
    exponentiate(x, n, 16384)


# tritonpipe: kernel {signature: {x: "*fp32", n: i32}, options: {multibuffer: false}}
@triton.jit
def ok_asks_for_one_copy(x, n):
    exponentiate(x, n, 32768)
