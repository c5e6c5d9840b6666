# RUN: not tritonpipe check %s --target Ascend910B3 > %t
# RUN: FileCheck %s --input-file %t --implicit-check-not 'error['

import triton
import triton.language as tl


# CHECK: error[l0c-overflow]: this kernel needs 2097152 bits of L0C (256 KiB), and 1048576 (128 KiB)
# CHECK: | c = tl.dot(a, b)
# CHECK-NEXT: 256 KiB for 16x16x16x16xf32
# CHECK: help: L0C holds the results of tl.dot, 32768 elements in all: make M x N 2x smaller
# CHECK: product {{.*}}128 ok 0 B 12 KiB 128 KiB
# tritonpipe: kernel {signature: {x: "*fp16", y: "*fp16", out: "*fp32"}, matrix: {M: [128, 256]}}
@triton.jit
def product(x, y, out, M: tl.constexpr):
    m, n, k = tl.arange(0, M), tl.arange(0, 256), tl.arange(0, 16)
    a = tl.load(x + m[:, None] * 16 + k[None, :])
    b = tl.load(y + k[:, None] * 256 + n[None, :])
    c = tl.dot(a, b)
    tl.store(out + m[:, None] * 256 + n[None, :], c)
