# RUN: not tritonpipe check %s -t cuda:86 -t cuda:80 --until llir \
# RUN:   --select shared-memory-overflow --format json \
# RUN:   | FileCheck %s --implicit-check-not='"rule"'

import triton
import triton.language as tl


# The same 128 KiB fit on cuda:80.
# tritonpipe: kernel {signature: {a: "*fp16:16", b: "*fp16:16", c: "*fp32:16", K: "i32:16"},
#   options: {num_stages: 5, num_warps: 16}}
@triton.jit
def matmul(a, b, c, K):
    # CHECK: "rule": "shared-memory-overflow"
    # CHECK: "line": [[@LINE-2]]
    # CHECK: needs 131072 bytes of shared memory, and cuda:86 allows 101376
    # CHECK: "help": "lower num_stages by 1, or use smaller blocks with
    # CHECK: 65536 bytes for 4 copies of a {{64x128|128x64}} f16 block
    r = tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, K, 128):
        k = start + tl.arange(0, 128)
        left = tl.load(a + r[:, None] * K + k[None, :])
        total = tl.dot(left, tl.load(b + k[:, None] * 64 + r[None, :]), total)
    tl.store(c + r[:, None] * 64 + r[None, :], total)
