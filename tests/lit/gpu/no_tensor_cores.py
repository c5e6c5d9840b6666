# RUN: tritonpipe check %s -t cuda:90 -t hip:gfx942 --until no-tensor-cores --verify-findings

import triton
import triton.language as tl


# AMD's matrix cores take exact fp32.
# tritonpipe: kernel {signature: {a: "*fp32:16"}}
@triton.jit
def exact(a):
    at = a + tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    x = tl.load(at)
    y = tl.dot(x, x, allow_tf32=False)  # expected-warning[no-tensor-cores] {{256 scalar}}
    tl.store(at, y)


# tritonpipe: kernel {signature: {a: "*fp32:16"}, targets: cuda}
@triton.jit
def nearly_exact(a):
    at = a + tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    x = tl.load(at)
    tl.store(at, tl.dot(x, x, input_precision="tf32x3") + tl.dot(x, x))


# tritonpipe: kernel {signature: {a: "*fp16:16"}}
@triton.jit
def half(a):
    at = a + tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    x = tl.load(at)
    tl.store(at, tl.dot(x, x, input_precision="ieee"))
