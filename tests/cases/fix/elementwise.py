"""Element-wise kernels, written in many ways. Each takes (x, y, out, n, BLOCK)."""

import triton
import triton.language as tl
from triton import language


@triton.jit
def tutorial(x, y, out, n, BLOCK: tl.constexpr):
    """Adds two vectors.

    The docstring stays where it is.
    """
    pid = tl.program_id(axis=0)  # one-dimensional grid
    block_start = pid * BLOCK
    # The offsets of this block.
    offsets = block_start + tl.arange(0, BLOCK)
    mask = offsets < n

    total = tl.load(x + offsets, mask=mask) + tl.load(
        y + offsets,
        mask=mask,
    )
    tl.store(out + offsets, total, mask=mask)


@triton.jit
def advanced_pointers(x, y, out, n, BLOCK: tl.constexpr):
    first = tl.program_id(0) * BLOCK
    x += first
    lanes = tl.arange(0, BLOCK)
    y = y + first + lanes
    out += first + lanes
    left = n - first
    tl.store(out, tl.load(x + lanes, lanes < left) * tl.load(y, left > lanes), lanes < left)


@triton.jit
def _gated(value, gate):
    return value * tl.sigmoid(gate)


@triton.jit
def with_helper(x, y, out, n, BLOCK: language.constexpr):
    scale = language.load(y)
    i = language.arange(0, BLOCK) + BLOCK * language.program_id(0)
    total = language.zeros([BLOCK], dtype=language.float32)
    for _ in language.static_range(2):
        total += _gated(language.load(x + i, i < n), language.load(y + i, i < n))
    language.store(out + i, total * scale, i <= n - 1)
    return


@triton.jit
def in_place(x, y, out, n, BLOCK: tl.constexpr):
    start = tl.program_id(0) * BLOCK
    if start >= n:
        return
    i = start + tl.arange(0, BLOCK)
    kept = tl.load(out + i, mask=i < n)
    tl.store(out + i, tl.maximum(kept, tl.load(x + i, i < n)) - tl.load(y + i, i < n), mask=i < n)


@triton.jit
def _positions(size, WIDTH: tl.constexpr):
    i = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    return i, i < size


@triton.jit
def range_in_helper(x, y, out, n, BLOCK: tl.constexpr):
    i, inside = _positions(n, BLOCK)
    tl.store(out + i, tl.load(x + i, inside) - tl.load(y + i, inside), inside)


@triton.jit
def grid_stride(x, y, out, n, BLOCK: tl.constexpr):
    for start in range(tl.program_id(0) * BLOCK, n, tl.num_programs(0) * BLOCK):
        i = start + tl.arange(0, BLOCK)
        tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


@triton.jit
def clipped_end(x, y, out, n, BLOCK: tl.constexpr):
    first = tl.program_id(0) * BLOCK
    end = tl.minimum(first + BLOCK, n)
    i = first + tl.arange(0, BLOCK)
    a = tl.load(x + i, mask=i < end, other=1.0)
    floor = tl.full(a.shape, 0.5, tl.float32)
    tl.store(out + i, tl.where(a > floor, a, tl.load(y + i, mask=i < end)), mask=i < end)


@triton.jit
def hinted(x, y, out, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK % 16 == 0)
    first = tl.multiple_of(tl.program_id(0) * BLOCK, BLOCK)
    i = tl.max_contiguous(first + tl.arange(start=0, end=BLOCK), BLOCK)
    SLOPE: tl.constexpr = 0.125
    a, b = tl.load(x + i, n > i), tl.load(y + i, n > i)
    tl.store(out + i, (tl.math.exp(a) * SLOPE + b.abs()).to(out.dtype.element_ty), n > i)


@triton.jit
def all_in_helper(x, y, out, n, BLOCK: tl.constexpr):
    _add_block(x, y, out, n, tl.program_id(0), BLOCK)


@triton.jit
def _add_block(x, y, out, n, block, WIDTH: tl.constexpr):
    i = block * WIDTH + tl.arange(0, WIDTH)
    total = tl.zeros((WIDTH,), tl.float32) + tl.load(x + i, i < n) + tl.load(y + i, i < n)
    tl.store(out + i, total, i < n)


@triton.jit
def conditional_update(x, y, out, n, BLOCK: tl.constexpr):
    scale = 2.0
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if n > 100:
        scale = scale * 3.0
    tl.atomic_add(out + i, tl.load(x + i, i < n) * scale + tl.load(y + i, i < n), mask=i < n)


@triton.jit
def own_sub_blocks(x, y, out, n, BLOCK: tl.constexpr, SUB: tl.constexpr = 512):
    for part in range(tl.cdiv(BLOCK, SUB)):
        i = tl.program_id(0) * BLOCK + part * SUB + tl.arange(0, SUB)
        tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)
