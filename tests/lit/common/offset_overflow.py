# RUN: tritonpipe check %s -t cuda:90 --until offset-overflow --select offset-overflow --verify-findings

import torch
import triton
import triton.language as tl


def empty(*shape, dtype=torch.float32):
    return torch.empty(*shape, dtype=dtype, device="cuda")


big, small = empty(20480, 128256, dtype=torch.bfloat16), empty(64, 128256, dtype=torch.bfloat16)
labels, narrow = empty(20480, dtype=torch.int64), empty(20480, dtype=torch.int32)


@triton.jit
def rows(x, stride, B: tl.constexpr):
    row = tl.program_id(0)
    x += row * stride  # expected-error[offset-overflow] {{reaches 2,626,554,624 in i32}}
    tl.store(x + tl.arange(0, B), 0.0)


@triton.jit
def wide_rows(x, stride, B: tl.constexpr):
    tl.store(x + tl.program_id(0).to(tl.int64) * stride + tl.arange(0, B), 0.0)


@triton.jit
def few_rows(x, stride, B: tl.constexpr):
    tl.store(x + tl.program_id(0) * stride + tl.arange(0, B), 0.0)


rows[(20480,)](big, 128256, 128)
wide_rows[(20480,)](big, 128256, 128)
few_rows[(16744,)](big, 128256, 128)


# `n` is i64, but the index is not.
@triton.jit
def flat(x, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)  # expected-error[offset-overflow]
    tl.store(x + i, 0.0, mask=i < n)


@triton.jit
def up_to_the_limit(x, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(x + i, 0.0, mask=i < n)


flat[(triton.cdiv(big.numel(), 1024),)](big, big.numel(), 1024)
up_to_the_limit[(2**21,)](big, 2**31, 1024)


@triton.jit
def only_the_sum(x, inner, outer):
    # expected-error@+1[offset-overflow] {{sum}}
    at = tl.program_id(1) * outer + tl.program_id(0) * inner
    tl.store(x + at, 0.0)


only_the_sum[(1024, 2)](big, 2**20, 2**30 + 2**28)


@triton.jit
def through_division(x, width, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)  # expected-error[offset-overflow]
    tl.store(x + (i // width).to(tl.int64) * width + i % width, 0.0)


through_division[(big.numel() // 1024,)](big, 128256, 1024)


@triton.jit
def carried(x, count, stride, B: tl.constexpr):
    at = tl.arange(0, B)
    for _ in range(count):
        tl.store(x + at, 0.0)
        at += stride  # expected-error[offset-overflow]


@triton.jit
def carried_pointer(x, count, stride, B: tl.constexpr):
    x += tl.arange(0, B)
    for _ in range(count):
        tl.store(x, 0.0)
        x += stride


@triton.jit
def counter(x, count, stride):
    for row in range(count):
        # expected-error@+1[offset-overflow]
        tl.store(x + (row * stride).to(tl.int64), 0.0)


@triton.jit
def wide_counter(x, count, stride):
    for row in range(count):
        tl.store(x + tl.cast(row, tl.int64) * stride, 0.0)


carried[(1,)](big, 20480, 128256, 128)
carried_pointer[(1,)](big, 20480, 128256, 128)
counter[(1,)](big, 20480, 128256)
wide_counter[(1,)](big, 20480, 128256)


@triton.jit
def unless_ignored(x, labels, stride):
    row = tl.program_id(0)
    if tl.load(labels + row) == -100:
        return
    tl.store(x + row * stride, 0.0)  # expected-error[offset-overflow]


unless_ignored[(20480,)](big, labels, 128256)


@triton.jit
def gather(x, index, stride, B: tl.constexpr):
    row = tl.load(index + tl.program_id(0))
    if row >= 0:
        # expected-error@+1[offset-overflow] {{loaded}}
        tl.store(x + row * stride + tl.arange(0, B), 0.0)


@triton.jit
def right_gather(x, index, stride, B: tl.constexpr):
    tl.store(x + tl.load(index + tl.program_id(0)) * stride + tl.arange(0, B), 0.0)


# The loaded index counts within one batch, which is small enough.
@triton.jit
def inner_gather(x, index, outer, stride):
    batch = tl.program_id(0).to(tl.int64)
    tl.store(x + batch * outer + tl.load(index + batch) * stride, 0.0)


gather[(8,)](big, narrow, 128256, 128)
right_gather[(8,)](big, labels, 128256, 128)
right_gather[(8,)](small, narrow, 128256, 128)
inner_gather[(20,)](big.view(20, 1024, -1), narrow, 1024 * 128256, 128256)
inner_gather[(20,)](big, narrow, 1024 * 128256, 128256)


@triton.jit
def hashes(table, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    mixed = i * 1103515245 + 12345
    tl.store(table + (mixed & 4095), mixed)
    tl.store(table + mixed.to(tl.uint32) % 4000, mixed)
    tl.store(table + (mixed.to(tl.uint32) >> 20), mixed)


hashes[(1000,)](narrow, 128)


# The lanes that wrap are masked off.
@triton.jit
def masked_off(x, rows, stride, B: tl.constexpr):
    row = tl.arange(0, B)
    tl.store(x + row * stride, 0.0, mask=row < rows)


masked_off[(1,)](big, 3, 2**29, 16)


# The loop's end is loaded. Only a sequence with a negative start could be long enough to wrap.
@triton.jit
def sequences(x, starts, B: tl.constexpr):
    first, end = tl.load(starts), tl.load(starts + 1)
    for block in range(tl.cdiv(end - first, B)):
        row = block * B + tl.arange(0, B)
        tl.store(x + first * 1024 + row * 1024, 0.0, mask=row < end - first)


sequences[(1,)](torch.empty(256, 1024), torch.zeros(2, dtype=torch.int32), 64)
