"""Reductions, scans and sorting on the vector core."""

from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import Array
from tritonpipe.emulator.hivm.attributes import case, choose
from tritonpipe.emulator.hivm.elementwise import in_f32
from tritonpipe.emulator.hivm.views import View
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry

ops = Registry()

_COMBINERS: dict[str, Any] = {
    "sum": np.add,
    "prod": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
    "any": np.logical_or,
    "all": np.logical_and,
    "xori": np.bitwise_xor,
    "ori": np.bitwise_or,
    "andi": np.bitwise_and,
}
_WITH_INDEX: dict[str, tuple[Compute, bool]] = {
    "max_with_index_left": (np.argmax, False),
    "min_with_index_left": (np.argmin, False),
    "max_with_index_right": (np.argmax, True),
    "min_with_index_right": (np.argmin, True),
}
"""How the position is found, and whether the last of equal elements wins."""


@ops.pure("hivm.hir.vreduce")
def vreduce(op: Op) -> Compute:
    if case(op.get("arith")) in _WITH_INDEX:
        return _reduce_with_index(op)
    combiner, axes = choose(op, "arith", _COMBINERS), tuple(op.get("reduce_dims"))
    reduce = in_f32(lambda values: combiner.reduce(values, axes, keepdims=True))

    def run(source: View, target: View, *scratch: View) -> None:
        if 0 not in source.shape:
            target.write(reduce(source.read()))

    return run


def _reduce_with_index(op: Op) -> Compute:
    (find, takes_last), (axis, *more) = choose(op, "arith", _WITH_INDEX), op.get("reduce_dims")
    labels = op.groups()[3]
    if more:
        raise op.unsupported("with an index over several axes")

    def run(*operands: View) -> None:
        source, extremes, positions = operands[:3]
        values = source.read()
        found = find(np.flip(values, axis) if takes_last else values, axis, keepdims=True)
        found = values.shape[axis] - 1 - found if takes_last else found
        best = np.take_along_axis(values, found, axis)
        if labels:
            found = np.take_along_axis(operands[labels[0]].read(), found, axis)
        extremes.write(best)
        positions.write(found)

    return run


@ops.pure("hivm.hir.vcumsum", "hivm.hir.vcumprod")
def scan(op: Op) -> Compute:
    combiner = np.add if op.name == "hivm.hir.vcumsum" else np.multiply
    (axis, *more), is_reversed = op.get("cum_dims"), op.get("reverse", False)
    if more:
        raise op.unsupported("over several axes")

    def ordered(values: Array) -> Array:
        return np.flip(values, axis) if is_reversed else values

    def run(source: View, target: View) -> None:
        # Each row is added to the one before, so every partial result is rounded.
        target.write(ordered(combiner.accumulate(ordered(source.read()), axis, source.dtype)))

    return run


@ops.pure("hivm.hir.vsort")
def vsort(op: Op) -> Compute:
    axis, is_descending = op.get("sort_axis", -1), op.get("descending", False)
    if len(op.groups()[1]) != 1:
        raise op.unsupported("with indices")

    def run(source: View, target: View, *scratch: View) -> None:
        ascending = np.sort(source.read(), axis)
        target.write(np.flip(ascending, axis) if is_descending else ascending)

    return run
