# RUN: tritonpipe check %s -t cuda:80 -t cuda:90 -t hip:gfx942 --select not-pipelined \
# RUN:   --until not-pipelined --verify-findings --format json | FileCheck %s
# RUN: tritonpipe check %s -t cuda:90 -t cuda:100 --toolchain triton==3.6.0 --select not-pipelined \
# RUN:   --until not-pipelined --verify-findings

# CHECK-DAG: "Triton pipelines only `for` loops"
# CHECK-DAG: "each thread loads 2 byte(s) at once, and a copy ahead needs 4"
# CHECK-DAG: "its loads are inside an `if`"
# CHECK-DAG: "its `tl.dot` is inside an `if`"

import triton
import triton.language as tl


@triton.jit
def product(a, k, acc):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    return tl.dot(tl.load(a + k * 8192 + tile), tl.load(a + k * 8192 + 4096 + tile), acc)


@triton.jit
def finish(out, acc):
    tl.store(out + tl.arange(0, 64), tl.sum(acc, 1))


# tritonpipe: kernel {signature: {a: "*fp16:16", out: "*fp32:16", n: i32}, options: {num_stages: 4}}
@triton.jit
def in_while(a, out, n):
    acc, k = tl.zeros((64, 64), tl.float32), 0
    while k < n:  # expected-warning[not-pipelined] {{although num_stages is 4}}
        acc = product(a, k, acc)
        k += 1
    finish(out, acc)


# tritonpipe: kernel {signature: {a: "*fp16", out: "*fp32:16", n: i32}, options: {num_stages: 3}, targets: [cuda]}
@triton.jit
def unaligned(a, out, n):
    acc = tl.zeros((64, 64), tl.float32)
    for k in range(n):  # expected-warning[not-pipelined]
        acc = product(a, k, acc)
    finish(out, acc)


# tritonpipe: kernel {signature: {a: "*fp32:16", n: i32}}
@triton.jit
def under_if(a, n):
    total = tl.zeros((512,), tl.float32)
    for k in tl.range(n, num_stages=3):  # expected-warning[not-pipelined]
        if k % 3:
            total += tl.load(a + k * 512 + tl.arange(0, 512))
    tl.store(a + tl.arange(0, 512), total)


# tritonpipe: kernel {signature: {a: "*fp32:16", n: i32}}
@triton.jit
def ok_masked(a, n):
    total = tl.zeros((512,), tl.float32)
    for k in tl.range(n, num_stages=3):
        total += tl.load(a + k * 512 + tl.arange(0, 512), k % 3 != 0, 0.0)
    tl.store(a + tl.arange(0, 512), total)


# tritonpipe: kernel {signature: {a: "*fp16:16", out: "*fp32:16", n: i32}, matrix: {num_stages: [1, 2, 4]}}
@triton.jit
def ok_nested(a, out, n):
    for row in range(n):
        acc = tl.zeros((64, 64), tl.float32)
        for k in range(n):
            acc = product(a, row + k, acc)
        finish(out + row * 64, acc)


# tritonpipe: kernel {signature: {a: "*fp16", out: "*fp32:16", n: i32}}
@triton.jit
def ok_never_asked(a, out, n):
    acc = tl.zeros((64, 64), tl.float32)
    for k in range(n):
        acc = product(a, k, acc)
    finish(out, acc)


# tritonpipe: kernel {signature: {a: "*fp32:16", n: i32}, options: {num_stages: 4}}
@triton.jit
def ok_no_dot(a, n):
    total = tl.zeros((512,), tl.float32)
    for k in range(n):
        total += tl.load(a + k * 512 + tl.arange(0, 512))
    tl.store(a + tl.arange(0, 512), total)


# tritonpipe: kernel {signature: {a: "*fp16:16", out: "*fp32:16", n: i32}, options: {num_stages: 3}}
@triton.jit
def dot_in_a_branch(a, out, n):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    acc = tl.zeros((64, 64), tl.float32)
    for k in range(n):  # expected-warning[not-pipelined]
        left, right = tl.load(a + k * 8192 + tile), tl.load(a + k * 8192 + 4096 + tile)
        if k != 5:
            acc = tl.dot(left, right, acc)
    finish(out, acc)
