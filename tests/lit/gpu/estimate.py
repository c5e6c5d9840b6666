# RUN: tritonpipe check %s --device H100 --select not-checked --verify-findings | FileCheck %s
# RUN: tritonpipe check %s --target cuda:90 --select not-checked | FileCheck %s --check-prefix NONE

# NONE-NOT: {{ us |estimated}}

import triton
import triton.language as tl


# 512 MiB at about 2.8 TB/s. Tiny blocks wait for their programs to be started.
# CHECK:      double {{.*}} B=1024 {{.*}} {{(18|19|20)[0-9]\..}} us memory
# CHECK-NEXT: double {{.*}} B=64 {{.*}} us program starts
# tritonpipe: kernel {signature: {x: "*fp32:16", n: "i32:16"}, args: {n: 67108864}, grid: ["cdiv(n, B)"], matrix: {B: [64, 1024]}}
@triton.jit
def double(x, n, B: tl.constexpr):
    at = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(x + at, tl.load(x + at, at < n) * 2, at < n)


# CHECK-NEXT: matmul {{.*}} num_stages=4 {{.*}} us tensor cores
# CHECK-NEXT: matmul {{.*}} num_stages=1
# tritonpipe: kernel {signature: {a: "*fp16:16", b: "*fp16:16", c: "*fp16:16", n: "i32:16"}, args: {n: 4096}, grid: [32, 16], options: {num_warps: 8}, matrix: {num_stages: [1, 4]}}
@triton.jit
def matmul(a, b, c, n):
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(1) * 256 + tl.arange(0, 256)
    acc = tl.zeros((128, 256), tl.float32)
    for start in range(0, n, 64):
        k = start + tl.arange(0, 64)
        acc = tl.dot(tl.load(a + rows * n + k), tl.load(b + k[:, None] * n + columns), acc)
    tl.store(c + rows * n + columns, acc)


# CHECK-NEXT: specialized {{.*}} us
# tritonpipe: kernel {signature: {a: "*fp16:16", out: "*fp16:16", n: "i32:16"}, args: {n: 4096}, grid: [132]}
@triton.jit
def specialized(a, out, n):
    tiles = tl.make_tensor_descriptor(a, [256, n], [n, 1], [128, 64])
    others = tl.make_tensor_descriptor(a + 4096, [256, n], [n, 1], [128, 64])
    result = tl.make_tensor_descriptor(out, [128, 128], [128, 1], [128, 128])
    acc = tl.zeros((128, 128), tl.float32)
    for k in tl.range(0, n, 64, warp_specialize=True):
        acc = tl.dot(tiles.load([0, k]), others.load([128, k]).T, acc)
    result.store([0, 0], acc.to(tl.float16))


# Only one program gets past the `return`, and it waits for each of 4096 loads.
# CHECK-NEXT: serial {{.*}} us latency
# tritonpipe: kernel {signature: {x: "*fp32:16", n: i32}, args: {n: 4096}, grid: [8]}
@triton.jit
def serial(x, n):
    if tl.program_id(0) > 0:
        return
    for row in range(n):
        at = x + row * 128 + tl.arange(0, 128)
        tl.store(at, tl.load(at) * 2)


# Flattening makes the store a branch, taken on one trip in 64. It costs about as much as `matmul`.
# CHECK-NEXT: flattened {{.*}} {{(19|2[0-4])[0-9]\..}} us
# tritonpipe: kernel {signature: {a: "*fp16:16", b: "*fp16:16", c: "*fp16:16", n: "i32:16"}, args: {n: 4096}, grid: [132], options: {num_warps: 8, num_stages: 4}}
@triton.jit
def flattened(a, b, c, n):
    for tile in tl.range(tl.program_id(0), 512, 132, flatten=True):
        rows = tile // 16 * 128 + tl.arange(0, 128)[:, None]
        columns = tile % 16 * 256 + tl.arange(0, 256)
        acc = tl.zeros((128, 256), tl.float32)
        for start in range(0, n, 64):
            k = start + tl.arange(0, 64)
            acc = tl.dot(tl.load(a + rows * n + k), tl.load(b + columns * n + k[:, None]), acc)
        tl.store(c + rows * n + columns, acc)


# tritonpipe: kernel {signature: {x: "*i32:16"}, grid: [8]}
@triton.jit
def as_long_as_loaded(x):
    for row in range(tl.load(x)):  # expected-note[not-checked] {{depends on the value loaded}}
        tl.store(x + row, row)


# tritonpipe: kernel {signature: {x: "*i32:16", n: i32}, grid: [8]}
@triton.jit
def size_not_given(x, n):
    for row in range(n):  # expected-note[not-checked] {{depends on `n`}}
        tl.store(x + row, row)


# tritonpipe: kernel {signature: {x: "*i32:16"}}
@triton.jit
def never_launched(x):  # expected-note[not-checked] {{the job has no grid}}
    tl.store(x, 0)
