"""The cube: copying matrices to L1, multiplying them into L0C, and writing that out.

A matrix on the chip is cut into strips of columns, which lie one after another. In L1 a strip's
row has 32 bytes, and in L0C 16 elements. A memref of rank 4 has the axes (strip, row // 16,
row % 16, column), and the library reads no more of it than the figures that are used here.
"""

from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import (
    F32,
    F64,
    I64,
    Array,
    is_float,
    to_float,
    to_hf32,
    widen,
)
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.hivm.attributes import choose, refuse
from tritonpipe.emulator.hivm.views import View
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.ir import users
from tritonpipe.ir.ascend.hivm import BLOCK_BYTES

ops = Registry()

_FRACTAL = 16


def _strips(view: View, rows: int, columns: int, pitch: int, width: int) -> Array:
    """The axes (row, strip, column) in place, where a strip has room for `pitch` rows."""
    shape = rows, -(-columns // width), width
    return view.with_layout(view.offset, shape, (width, pitch * width, 1)).array


def _matrix(strips: Array, columns: int) -> Array:
    return strips.reshape(len(strips), -1)[:, :columns]


def _fill(strips: Array, matrix: Array) -> None:
    """The rest of the last strip becomes zero."""
    if missing := -matrix.shape[1] % strips.shape[2]:
        matrix = np.pad(matrix, ((0, 0), (0, missing)))
    strips[...] = matrix.reshape(strips.shape)


@ops.framed("hivm.hir.nd2nz")
def nd2nz(op: Op) -> Compute:
    refuse(op, "init_out_buffer")
    if (op.operands[0].rank, op.operands[1].rank) != (2, 4):
        raise op.unsupported(f"to {op.operands[1].text}")
    location, is_bias = op.location, _is_bias(op.operation.operands[1])

    def run(frame: Frame, source: View, target: View, *unused: Any) -> None:
        if 0 in source.shape:
            return
        # The instruction has no stride for columns, so the library takes it to be 1.
        rows = source.with_layout(source.offset, source.shape, (source.strides[0], 1))
        pitch = 1 if is_bias else target.strides[0] // target.strides[2]
        m, n = source.shape
        strips = _strips(target, m, n, pitch, BLOCK_BYTES // source.dtype.itemsize)
        _fill(strips, frame.context.read(rows, location))

    return run


def _is_bias(buffer: Any) -> bool:
    return any(
        user.name == "hivm.hir.mmadL1" and list(user.operands)[-1] == buffer
        for user in users(buffer)
    )


def _operand(view: View, rows: int, columns: int, is_transposed: bool) -> Array:
    if is_transposed:
        return _operand(view, columns, rows, False).T
    strips = _strips(view, rows, columns, view.shape[1] * view.shape[2], view.shape[3])
    # A double holds any sum of products of i8 exactly, and multiplies much faster than integers.
    return _matrix(widen(strips) if is_float(view.dtype) else strips.astype(F64), columns)


@ops.pure("hivm.hir.mmadL1")
def mmad(op: Op) -> Compute:
    if any(op.operands[at].rank != 4 for at in (0, 1, 6)):
        raise op.unsupported("on matrices that are not in strips")
    transposes_a, transposes_b = op.get("a_transpose", False), op.get("b_transpose", False)
    uses_hf32 = op.get("enable_HF32", False) and op.operands[0].dtype == F32
    has_bias = bool(op.groups()[9])

    def run(a: View, b: View, clears: Array, *rest: Any) -> None:
        (m, k, n), c = map(int, rest[:3]), rest[3]
        if not (m and k and n):
            return
        # The library multiplies every row that L0C has room for, whatever `m` is.
        pitch = c.shape[1] * c.shape[2]
        m = min(pitch, a.shape[0] * a.shape[3] if transposes_a else a.shape[1] * a.shape[2])
        left, right = _operand(a, m, k, transposes_a), _operand(b, k, n, transposes_b)
        if uses_hf32:
            left, right = to_hf32(left), to_hf32(right)
        product = left @ right
        product = product if is_float(c.dtype) else product.astype(I64).astype(c.dtype)
        strips = _strips(c, m, n, pitch, _FRACTAL)
        if not clears:
            product += _matrix(strips, n)
        elif has_bias:
            product += rest[-1].with_layout(rest[-1].offset, (n,), (1,)).array.astype(c.dtype)
        _fill(strips, product)

    return run


@ops.framed("hivm.hir.fixpipe")
def fixpipe(op: Op) -> Compute:
    refuse(op, "channel_split")
    choose(op, "dma_mode", {"nz2nd": None}, "nz2nd" if op.get("enable_nz2nd") else "normal")
    choose(op, "dual_dst_mode", {"NO_DUAL": None}, "NO_DUAL")
    choose(op, "pre_quant", dict.fromkeys(("NO_QUANT", "F322F16", "F322BF16")), "NO_QUANT")
    has_relu = choose(op, "pre_relu", {"NO_RELU": False, "NORMAL_RELU": True}, "NO_RELU")
    if (op.operands[0].rank, op.operands[1].rank) != (4, 2):
        raise op.unsupported(f"to {op.operands[1].text}")
    location = op.location

    def run(frame: Frame, source: View, target: View, *unused: Any) -> None:
        if 0 in target.shape:
            return
        (m, n), pitch = target.shape, source.strides[0] // source.strides[2]
        matrix = _matrix(_strips(source, m, n, pitch, _FRACTAL), n)
        matrix = np.maximum(matrix, 0) if has_relu else matrix
        # As in `nd2nz`, the columns are taken to lie side by side.
        rows = target.with_layout(target.offset, target.shape, (target.strides[0], 1))
        frame.context.write(rows, to_float(matrix, target.dtype), location, frame.context.atomic)

    return run
