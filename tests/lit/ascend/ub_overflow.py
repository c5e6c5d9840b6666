# RUN: not tritonpipe check %s --target Ascend910B3 --select ub-overflow > %t
# RUN: FileCheck %s --input-file %t --implicit-check-not 'error['

import triton
import triton.language as tl


# CHECK: error[ub-overflow]: this kernel needs 2097152 bits of UB (256 KiB), and 1572864 (192 KiB)
# CHECK-NEXT: ub_overflow.py:[[#@LINE+9]]:
# CHECK: | a = tl.load(x + r)
# CHECK-NEXT: 128 KiB for 32768xf32
# CHECK-NEXT: | b = tl.load(y + r)
# CHECK-NEXT: 128 KiB for 32768xf32
# CHECK: at the peak 2 buffers take 256 KiB
# CHECK: help: loop over the row in parts of at most 16384 elements
# tritonpipe: kernel {signature: {x: "*fp32", y: "*fp32"}, matrix: {B: [24576, 32768]}}
@triton.jit
def two_blocks(x, y, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    b = tl.load(y + r)
    tl.store(x + r, a + b)


# CHECK: error[ub-overflow]: this kernel needs 2228224 bits
# CHECK: | a = tl.load(x + r * 3)
# CHECK-NEXT: 256 KiB for 8192x16xf16, padded 16x from 16 KiB
# CHECK: 240 KiB of it padding
# CHECK: help: the data would fit without its padding
# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp16"}, constexprs: {B: 8192}}
@triton.jit
def padded(x, out, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r * 3)
    tl.store(out + r, a + a)


# The compiler gives the buffers of all three results the place of the first.
# CHECK: error[ub-overflow]
# CHECK: | b = tl.exp(a)
# CHECK-NEXT: 64 KiB for 16384xf32
# CHECK-NEXT: | c = tl.sqrt(a)
# CHECK-NEXT: 64 KiB for 16384xf32
# CHECK-NEXT: | d = tl.log(a)
# CHECK-NEXT: 64 KiB for 16384xf32
# tritonpipe: kernel {signature: {x: "*fp32"}, constexprs: {B: 16384}}
@triton.jit
def three_results(x, B: tl.constexpr):
    r = tl.arange(0, B)
    a = tl.load(x + r)
    b = tl.exp(a)
    c = tl.sqrt(a)
    d = tl.log(a)
    tl.store(x + r, (b * c + d) * (b + c * d) * a)


# The first kernel's smaller block fills UB exactly.
# CHECK: two_blocks {{.*}}24576 ok 192 KiB
