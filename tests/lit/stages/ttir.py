# RUN: tritonpipe show %s --target cuda:90 --stage ttir | FileCheck %s --implicit-check-not tt.call --implicit-check-not tt.load

import triton
import triton.language as tl


@triton.jit
def element(x):
    return tl.load(x + tl.arange(0, 64))


# The helper is inlined, and its two loads become one.
# CHECK-LABEL: tt.func public @square
# CHECK:       %[[VALUE:.*]] = tt.load
# CHECK:       arith.mulf %[[VALUE]], %[[VALUE]]
# tritonpipe: kernel {signature: {x: "*fp32:16"}}
@triton.jit
def square(x):
    tl.store(x + tl.arange(0, 64), element(x) * element(x))
