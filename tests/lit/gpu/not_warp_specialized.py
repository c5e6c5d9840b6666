# RUN: tritonpipe check %s -t cuda:80 -t cuda:90 -t cuda:100 --select not-warp-specialized \
# RUN:   --until not-warp-specialized --verify-findings --format json | FileCheck %s

# CHECK-DAG: "Triton specializes no warps for cuda:80"
# CHECK-DAG: "it has no descriptor load"

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {a: "*fp32:16", n: i32}}
@triton.jit
def by_pointers(a, n):
    total = tl.zeros((128,), tl.float32)
    for k in tl.range(n, warp_specialize=True):  # expected-warning[not-warp-specialized]
        total += tl.load(a + k * 128 + tl.arange(0, 128))
    tl.store(a + tl.arange(0, 128), total)


# tritonpipe: kernel {signature: {a: "*fp16:16", out: "*fp16:16", n: "i32:16"}, targets: [cuda:90, cuda:100]}
@triton.jit
def ok_by_descriptors(a, out, n):
    tiles = tl.make_tensor_descriptor(a, [256, n], [n, 1], [128, 64])
    others = tl.make_tensor_descriptor(a + 4096, [256, n], [n, 1], [128, 64])
    result = tl.make_tensor_descriptor(out, [128, 128], [128, 1], [128, 128])
    acc = tl.zeros((128, 128), tl.float32)
    for k in tl.range(0, n, 64, warp_specialize=True):
        acc = tl.dot(tiles.load([0, k]), others.load([128, k]).T, acc)
    result.store([0, 0], acc.to(tl.float16))
