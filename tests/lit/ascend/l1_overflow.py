# RUN: not tritonpipe check %s --target Ascend910B3 > %t
# RUN: FileCheck %s --input-file %t --implicit-check-not 'error['

import triton
import triton.language as tl


# CHECK: error[l1-overflow]: this kernel needs 8388608 bits of L1 (1 MiB), and 4194304 (512 KiB)
# CHECK: | a = tl.load
# CHECK-NEXT: 512 KiB for 128x8x16x16xf16
# CHECK-NEXT: | b = tl.load
# CHECK-NEXT: 512 KiB for 8x128x16x16xf16
# CHECK: help: L1 holds the operands of tl.dot: make them 2x smaller
# CHECK: product {{.*}}1024 ok 0 B 512 KiB
# tritonpipe: kernel {signature: {x: "*fp16", y: "*fp16", out: "*fp32"}, matrix: {K: [1024, 2048]}}
@triton.jit
def product(x, y, out, K: tl.constexpr):
    m, k = tl.arange(0, 128), tl.arange(0, K)
    a = tl.load(x + m[:, None] * K + k[None, :])
    b = tl.load(y + k[:, None] * 128 + m[None, :])
    tl.store(out + m[:, None] * 128 + m[None, :], tl.dot(a, b))
