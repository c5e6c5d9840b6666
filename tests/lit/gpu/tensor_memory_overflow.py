# RUN: not tritonpipe check %s -t cuda:100 --select tensor-memory-overflow --format json \
# RUN:   | FileCheck %s --implicit-check-not='"rule"'

import triton
import triton.language as tl


# Its PTX is a bare trap, whose registers would mean nothing.
# CHECK: "name": "too_many"
# CHECK-NOT: "registers"
# CHECK: "rule": "tensor-memory-overflow"
# CHECK: columns of tensor memory, and cuda:100 has 512
# CHECK: this keeps a block in tensor memory
# tritonpipe: kernel {name: too_many, signature: {a: "*i16:16", b: "*bf16:16", n: i32},
#   constexprs: {M: 256}, options: {num_warps: 8, num_stages: 1}}
#
# CHECK: "name": "ok_half"
# CHECK: "registers"
# tritonpipe: kernel {name: ok_half, signature: {a: "*i16:16", b: "*bf16:16", n: i32},
#   constexprs: {M: 128}, options: {num_warps: 8, num_stages: 1}}
@triton.jit
def product(a, b, n, M: tl.constexpr):
    m, k, j = tl.arange(0, M)[:, None], tl.arange(0, 32), tl.arange(0, 256)[None, :]
    total = tl.zeros((M, 256), tl.float32)
    for i in range(n):
        left = tl.load(a + i * 8192 + m * 32 + k[None, :]).to(tl.bfloat16)
        total = tl.dot(left, tl.load(b + i * 8192 + k[:, None] * 256 + j), total)
    tl.store(b + m * 256 + j, total.to(tl.bfloat16))
