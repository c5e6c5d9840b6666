"""Kernels whose edits differ only in one corner, which the proof has to reach."""

import torch
import triton
import triton.language as tl


@triton.jit
def past_the_end(out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n  # ragged
    tl.store(out + i, 1.0, inside)


@triton.jit
def last_program(out, BLOCK: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * BLOCK * 1024
    tl.store(out + start + tl.arange(0, BLOCK), 1)


@triton.jit
def second_dtype(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    value = tl.load(x + i, i < n)
    tl.store(out + i, value.to(tl.float16).to(tl.float32), i < n)


@triton.jit
def edge_value(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    flag = tl.load(x + i, i < n)
    tl.store(out + i, tl.where(flag > 0, 1, 0), i < n)


@triton.jit
def in_place(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    first = tl.load(x + i, i < n)
    tl.store(out + i, 2 * first, i < n)  # first
    tl.store(out + i, 3 * first, i < n)


@triton.jit
def next_up(value):
    return value + 1


@triton.jit
def calls_helper(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, next_up(tl.load(x + i, i < n)), i < n)


@triton.jit
def reordered(x, out, BLOCK: tl.constexpr):
    at = x + tl.program_id(0) * 2 * BLOCK + tl.arange(0, BLOCK)
    low, high = tl.load(at), tl.load(at + BLOCK)
    tl.store(out + tl.program_id(0), tl.sum(low + high))


@triton.jit
def tiny_values(x, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    shares = tl.exp(tl.load(x + i)) * 1e-6
    tl.store(out + i, shares * 1e-6 / tl.sum(shares))


@triton.jit
def gathered(x, labels, out, n):
    row = tl.program_id(0)
    picked = tl.load(x + row * n + tl.load(labels + row)).to(tl.float32)
    tl.store(out + row, tl.log(picked))


@triton.jit
def never_stores(out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, 3.0, i < 0)


@triton.jit
def pointer_table(table, BLOCK: tl.constexpr):
    out = tl.load(table).to(tl.pointer_type(tl.int32))
    tl.store(out + tl.arange(0, BLOCK), 7)  # through the table


@triton.jit
def idle_store(out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, 5.0, i < n)
    if n > 5000:
        tl.store(out + i, 6.0)


def empty(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="cuda")


x, out = empty(4096), empty(4096)
past_the_end[(4,)](out, 4096, 1024)
last_program[(4096,)](empty(1 << 32, dtype=torch.int8), 1024)
second_dtype[(1,)](empty(500, dtype=torch.float16), out, 500, 512)
second_dtype[(1,)](x, out, 500, 512)
edge_value[(1,)](empty(500, dtype=torch.int32), empty(500, dtype=torch.int32), 500, 512)
in_place[(1,)](x, out, 512, 512)
in_place[(1,)](x, x, 496, 512)
calls_helper[(1,)](x, out, 500, 512)
reordered[(4,)](x, out, 512)
tiny_values[(1,)](x, out, 2048)
table, labels = empty(5000, 30, dtype=torch.bfloat16), empty(5000, dtype=torch.int64)
gathered[(5000,)](table, labels, empty(5000, dtype=torch.bfloat16), 30)
never_stores[(1,)](out, 512)
idle_store[(1,)](out, 500, 512)
pointer_table[(1,)](empty(1, dtype=torch.int64), 512)
