# RUN: tritonpipe check %s --target Ascend910B3 --format json | FileCheck %s

import triton
import triton.language as tl


# 98 programs make 3 trips each, of 1024 remainders. They load and store the 100000 elements.
# CHECK-LABEL: "name": "remainders"
# CHECK:      "batches": 3,
# CHECK-NEXT: "scalar_trips": 301056,
# CHECK-NEXT: "vector_elements": {{[1-9][0-9]+}},
# CHECK-NEXT: "moved_bytes": 2400000
# tritonpipe: kernel {signature: {x: "*i32:16", n: "i32:16", m: i32}, args: {n: 100000, m: 3}, grid: [98]}
@triton.jit
def remainders(x, n, m):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    for row in range(m):
        tl.store(x + row * n + at, tl.load(x + row * n + at, at < n) % 7, at < n)


# The loops have 7, 6 and 5 trips of 16 KiB. Each of 6 results passes through the workspace.
# CHECK-LABEL: "name": "mixed"
# CHECK:      "batches": 1,
# CHECK-NEXT: "scalar_trips": 0,
# CHECK-NEXT: "vector_elements": 24576,
# CHECK-NEXT: "moved_bytes": 884736
# tritonpipe: kernel {signature: {a: "*fp16:16", b: "*fp16:16", c: "*fp32:16", n: i32}, args: {n: 7}, grid: [2, 3]}
@triton.jit
def mixed(a, b, c, n):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    acc = tl.zeros((64, 64), tl.float32)
    for k in range(tl.program_id(1), n):
        acc = tl.dot(tl.load(a + k * 4096 + tile), tl.load(b + k * 4096 + tile), acc)
    tl.store(c + tile, tl.exp(acc))


# CHECK-LABEL: "name": "as_long_as_loaded"
# CHECK:      "batches": 2
# CHECK-NEXT: }
# tritonpipe: kernel {signature: {x: "*i32:16"}, grid: [41]}
@triton.jit
def as_long_as_loaded(x):
    for row in range(tl.load(x)):
        tl.store(x + row * 64 + tl.arange(0, 64), row)
