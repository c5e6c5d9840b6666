"""Reductions, scans and maps, whose region works on scalars.

The region runs on many elements at once, as if each were a program of a batch. So it may branch.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import BOOL, Array, is_float
from tritonpipe.emulator.frames import Frame, Region
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.values import compact, dense

ops = Registry()
ops.terminator("tt.reduce.return", "tt.scan.return", "tt.map_elementwise.return")

_UFUNCS: dict[str, np.ufunc] = {
    "arith.addf": np.add,
    "arith.addi": np.add,
    "arith.andi": np.bitwise_and,
    "arith.maximumf": np.maximum,
    "arith.maxnumf": np.fmax,
    "arith.maxsi": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.minnumf": np.fmin,
    "arith.minsi": np.minimum,
    "arith.mulf": np.multiply,
    "arith.muli": np.multiply,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
}


def _ufunc(op: Op) -> np.ufunc | None:
    """The combiner, if numpy has it and rounds each step to the operand's type."""
    block, *others = op.regions[0].blocks
    dtype = op.result.dtype
    if others or len(block.steps) != 1 or dtype == BOOL or (is_float(dtype) and dtype.itemsize < 4):
        return None
    (step,) = block.steps
    is_plain = sorted(step.operands) == block.arguments and step.results == block.outputs
    return _UFUNCS.get(step.name) if is_plain else None


class _Elementwise:
    """Applies an operation's region to arrays whose first axis is for programs."""

    def __init__(self, op: Op) -> None:
        if any(type.is_pointer for type in (*op.operands, *op.results)):
            raise op.unsupported("of pointers")
        self._region: Region = op.regions[0]
        self._shape = op.operands[0].shape

    def wholes(self, frame: Frame, tensors: Sequence[Array]) -> list[Array]:
        shape = (len(frame.programs), *self._shape)
        return [np.broadcast_to(tensor, shape) for tensor in tensors]

    def __call__(self, frame: Frame, *arrays: Array) -> list[Array]:
        shape = arrays[0].shape
        positions = np.arange(shape[0]).repeat(arrays[0].size // shape[0])
        lanes = frame.subset(positions, self._region.captured)
        results = self._region(lanes, [array.reshape(-1) for array in arrays])
        return [np.broadcast_to(result, len(positions)).reshape(shape) for result in results]


def _results(arrays: Sequence[Array]) -> Any:
    return compact(arrays[0]) if len(arrays) == 1 else [compact(array) for array in arrays]


@ops.framed("tt.reduce")
def reduce(op: Op) -> Compute:
    axis, shape, dtype = op.get("axis") + 1, op.operands[0].shape, op.result.dtype
    if ufunc := _ufunc(op):
        return lambda frame, tensor: compact(ufunc.reduce(dense(tensor, shape), axis, dtype))
    combine = _Elementwise(op)

    def run(frame: Frame, *tensors: Array) -> Any:
        # Neighbours are combined, which keeps the order for a combiner that does not commute.
        rows = [np.moveaxis(whole, axis, -1) for whole in combine.wholes(frame, tensors)]
        while (size := rows[0].shape[-1]) > 1:
            lefts, rights = (row[..., :-1:2] for row in rows), (row[..., 1::2] for row in rows)
            pairs = combine(frame, *lefts, *rights)
            if size % 2:
                pairs = [np.append(a, b[..., -1:], -1) for a, b in zip(pairs, rows, strict=True)]
            rows = pairs
        return _results([row[..., 0] for row in rows])

    return run


@ops.framed("tt.scan")
def scan(op: Op) -> Compute:
    axis, shape, dtype = op.get("axis") + 1, op.result.shape, op.result.dtype
    order = (slice(None),) * axis + (slice(None, None, -1 if op.get("reverse") else 1),)
    if ufunc := _ufunc(op):
        return lambda frame, tensor: compact(
            ufunc.accumulate(dense(tensor, shape)[order], axis, dtype)[order]
        )
    combine = _Elementwise(op)

    def run(frame: Frame, *tensors: Array) -> Any:
        wholes = [whole[order].copy() for whole in combine.wholes(frame, tensors)]
        rows, distance = [np.moveaxis(whole, axis, -1) for whole in wholes], 1
        while distance < shape[axis - 1]:
            earlier = (row[..., :-distance].copy() for row in rows)
            sums = combine(frame, *earlier, *(row[..., distance:].copy() for row in rows))
            for row, values in zip(rows, sums, strict=True):
                row[..., distance:] = values
            distance *= 2
        return _results([whole[order] for whole in wholes])

    return run


@ops.framed("tt.map_elementwise")
def map_elementwise(op: Op) -> Compute:
    apply, pack, shape = _Elementwise(op), op.get("pack"), op.result.shape

    def run(frame: Frame, *tensors: Array) -> Any:
        packs = [whole.reshape(len(whole), -1, pack) for whole in apply.wholes(frame, tensors)]
        made = apply(frame, *(packed[..., at] for packed in packs for at in range(pack)))
        groups = (made[first : first + pack] for first in range(0, len(made), pack))
        return _results([np.stack(group, -1).reshape(-1, *shape) for group in groups])

    return run
