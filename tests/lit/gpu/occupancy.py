# RUN: tritonpipe check %s -t cuda:86 -t cuda:90 -t hip:gfx942 | FileCheck %s

# CHECK-DAG: fill cuda:86 1 ok {{.*}} 33% programs
# CHECK-DAG: fill cuda:86 8 ok {{.*}} 100% threads
# CHECK-DAG: fill cuda:90 1 ok {{.*}} 50% programs
# CHECK-DAG: fill hip:gfx942 1 ok {{.*}} 100% threads
# CHECK-DAG: square cuda:86 {{.*}} 40 KiB 17% shared memory
# CHECK-DAG: square cuda:90 {{.*}} 64 KiB 19% shared memory
# CHECK-DAG: square hip:gfx942 {{.*}} 32 KiB 25% shared memory

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32:16"}, matrix: {num_warps: [1, 8]}}
@triton.jit
def fill(x):
    tl.store(x + tl.arange(0, 256), 0.0)


# tritonpipe: kernel {signature: {x: "*fp16:16"}}
@triton.jit
def square(x):
    tile = tl.arange(0, 64)[:, None] * 256 + tl.arange(0, 256)
    product = tl.dot(tl.load(x + tile), tl.load(x + 16384 + tile).T)
    tl.store(x + tl.arange(0, 64), tl.sum(product, 1))
