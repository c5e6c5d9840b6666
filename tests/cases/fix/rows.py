"""Kernels that need a whole row at once. They all take the same arguments.

`x`, `y` and `out` have `rows` rows of `n` elements, `stride` apart, and `side` is one more tensor.
"""

import triton
import triton.language as tl


@triton.jit
def softmax(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    row = tl.program_id(0)
    cols = tl.arange(0, B)
    # Padding must not win the maximum.
    v = tl.load(x + row * stride + cols, cols < n, other=-float("inf")).to(tl.float32)
    e = tl.exp(v - tl.max(v, 0))  # at most 1
    if FLAG:
        total = tl.sum(e, 0)
        result = tl.log(e) - tl.log(total)
    else:
        result = e / tl.sum(e, 0)
    tl.store(out + row * stride + cols, result, cols < n)


@triton.jit
def layer_norm(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    row = tl.program_id(0)
    cols = tl.arange(0, B)
    x += row * stride + cols
    v = tl.load(x, cols < n, other=0)
    dtype = v.dtype
    weight = 1.0
    if FLAG:
        weight = tl.load(y + cols, cols < n, other=0).to(tl.float32)
    v = v.to(tl.float32)
    mean = tl.sum(v) / n
    centred = tl.where(cols < n, v - mean, 0.0)
    rstd = 1 / tl.sqrt((centred * centred).sum(axis=0) / n + 1e-3)
    tl.store(side + row, rstd.to(dtype))
    tl.store(out + row * stride + cols, (centred * rstd * weight).to(dtype), cols < n)


@triton.jit
def add_then_norm(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    at = tl.program_id(0) * stride + tl.arange(0, B)
    inside = tl.arange(0, B) < n
    total = tl.load(x + at, inside, other=0) + tl.load(y + at, inside, other=0)
    tl.store(y + at, total, inside)
    size = tl.max(tl.abs(total))
    tl.store(out + at, total / (size + 1), inside)


@triton.jit
def norm_backward(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    cols = tl.arange(0, B)
    mask = cols < n
    if tl.program_id(0) > 0:
        return
    dw = tl.zeros([B], tl.float32)
    for _ in range(rows):
        dy = tl.load(x + cols, mask, other=0).to(tl.float32)
        v = tl.load(y + cols, mask, other=0).to(tl.float32)
        dw += dy * v
        tl.store(out + cols, dy - v * tl.sum(dy * v) / n, mask)
        x += stride
        y += stride
        out += stride
    tl.store(side + cols, dw, mask)


@triton.jit
def cross_entropy(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    row = tl.program_id(0)
    cols = tl.arange(0, B)
    label = row * 7 % n
    if row == 1:
        tl.store(out + row * stride + cols, 0, cols < n)
        return
    logits = tl.load(x + row * stride + cols, cols < n, other=-float("inf")).to(tl.float32)
    top = tl.max(logits)
    lse = top + tl.log(tl.sum(tl.exp(logits - top)))
    gradient = tl.exp(logits - lse)
    tl.store(out + row * stride + cols, tl.where(cols == label, gradient - 1, gradient), cols < n)
    tl.store(side + row, lse - tl.sum(tl.where(cols == label, logits, 0.0)))


@triton.jit
def tile(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    row = tl.program_id(0) * 2 + tl.arange(0, 2)
    cols = tl.arange(0, B)
    at = row[:, None] * stride + cols[None, :]
    mask = (row[:, None] < rows) & (cols[None, :] < n)
    v = tl.load(x + at, mask, other=0).to(tl.float32)
    squares = tl.sum(v * v, axis=1, keep_dims=True)
    tl.store(side + row, tl.argmin(v, 1), row < rows)
    tl.store(out + at, v / (1 + squares) + tl.sum(v, 0)[None, :], mask)


@triton.jit
def own_types(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    """The padding takes part in every reduction here, and nothing says what the types are."""
    row = tl.program_id(0)
    v = tl.load(x + row * stride + tl.arange(0, B), tl.arange(0, B) < n, other=3)
    tl.store(side + row * 3, tl.sum(v))
    tl.store(side + row * 3 + 1, tl.min(v))
    tl.store(side + row * 3 + 2, tl.argmax(v, 0))


@triton.jit
def online(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    row = tl.program_id(0)
    top, total, plain = -float("inf"), 0.0, 0.0
    for start in range(0, 2 * n, B):
        at = start + tl.arange(0, B)
        v = tl.load(x + row * stride + at, at < n, other=-float("inf")).to(tl.float32)
        new_top = tl.maximum(top, tl.max(v))
        total = total * tl.exp(top - new_top) + tl.sum(tl.exp(v - new_top))
        plain += tl.sum(tl.where(at < n, v, 0.0))
        top = new_top
    tl.store(side + row, top + tl.log(total) + plain)


@triton.jit
def lane_accumulator(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    row = tl.program_id(0)
    sums = tl.zeros([B], tl.float32)
    source = x + row * stride
    for start in range(0, n, B):
        sums += tl.load(source + tl.arange(0, B), start + tl.arange(0, B) < n, other=0).to(
            tl.float32
        )
        source += B
    mean = tl.sum(sums) / n
    for start in range(0, n, B):
        at = start + tl.arange(0, B)
        tl.store(out + row * stride + at, tl.load(x + row * stride + at, at < n) - mean, at < n)


@triton.jit
def gate(v):
    return v * tl.sigmoid(v)


@triton.jit
def with_helper(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        cols = tl.arange(0, B)
        v = gate(tl.load(x + row * stride + cols, cols < n, other=0).to(tl.float32))
        if tl.max(v) > 2:
            v = v / 2
        elif FLAG:
            v = v + 1
        tl.store(out + row * stride + cols, v, cols < n)


@triton.jit
def row_dot(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    row = tl.program_id(0)
    total = 0.0
    for start in range(0, n, B):
        at = start + tl.arange(0, B)
        a = tl.load(x + row * stride + at, at < n, other=0).to(tl.float32)
        b = tl.load(y + row * stride + at, at < n, other=0).to(tl.float32)
        total += tl.sum(a * b)
    tl.store(side + row, total)


@triton.jit
def either_norm_backward(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    cols = tl.arange(0, B)
    if tl.program_id(0) > 0:
        return
    dw = tl.zeros([B], tl.float32)
    for _ in range(rows):
        dy = tl.load(x + cols, cols < n, other=0).to(tl.float32)
        dw += dy
        if FLAG:
            mean = tl.sum(dy) / n
            dx = dy - mean
        else:
            mean = tl.sum(dy * dy) / n
            dx = dy * mean
        tl.store(out + cols, dx, cols < n)
        x += stride
        out += stride
    tl.store(side + cols, dw, cols < n)


@triton.jit
def standardised(v, inside, n, eps=1e-3):
    v -= tl.sum(v) / n
    v = tl.where(inside, v, 0.0)
    return v / tl.sqrt(tl.sum(v * v) / n + eps)


@triton.jit
def with_reducing_helper(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    cols = tl.arange(0, B)
    at = tl.program_id(0) * stride + cols
    v = tl.load(x + at, cols < n, other=0).to(tl.float32)
    tl.store(out + at, v + tl.softmax(standardised(v * 2, cols < n, n - 1)), cols < n)


@triton.jit
def greedy(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):
    row = tl.program_id(0)
    cols = tl.arange(0, B)
    v = tl.load(x + row * stride + cols, cols < n, other=-9)
    best, index = tl.max(v, 0, return_indices=True)
    tl.store(side + row * 2, best)
    tl.store(side + row * 2 + 1, index)
