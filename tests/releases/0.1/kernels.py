"""Kernels that compile everywhere. Three of them are slow on Ascend, each for its own reason."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    total = tl.load(x + offsets, mask=inside) + tl.load(y + offsets, mask=inside)
    tl.store(out + offsets, total, mask=inside)


@triton.jit
def bucket(ids, out, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    buckets = tl.load(ids + offsets) % 8
    tl.store(out + offsets, buckets)


@triton.jit
def lookup(table, ids, out, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(table + tl.load(ids + offsets))
    tl.store(out + offsets, values)


@triton.jit
def row_totals(table, out, ROWS: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    first_four = tl.load(table + rows[:, None] * 100 + tl.arange(0, 4)[None, :])
    tl.store(out + rows, tl.sum(first_four, 1))
