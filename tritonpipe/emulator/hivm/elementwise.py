"""The vector core's arithmetic. Its results are rounded as IEEE 754 asks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tritonpipe.emulator.dialects.math import FUNCTIONS, integer_power
from tritonpipe.emulator.dtypes import BOOL, I8, I32, Array, is_float, to_float, unsigned, widen
from tritonpipe.emulator.hivm.attributes import choose, element_dtype, refuse
from tritonpipe.emulator.hivm.views import View, contents
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry

ops = Registry()


def in_f32(function: Compute) -> Compute:
    """Computes narrow floats as f32 and rounds once, which is exact for arithmetic, and fast."""

    def run(first: Array, *others: Array) -> Array:
        if not is_float(first.dtype):
            return function(first, *others)
        return to_float(function(widen(first), *map(widen, others)), first.dtype)

    return run


def _on_bits(function: Compute) -> Compute:
    def run(first: Array, *others: Array) -> Array:
        if is_float(first.dtype):
            return function(unsigned(first), *map(unsigned, others)).view(first.dtype)
        return function(first, *others)

    return run


_ANY_TYPE: dict[str, Compute] = {
    "vabs": in_f32(np.abs),
    "vadd": in_f32(np.add),
    "vsub": in_f32(np.subtract),
    "vmul": in_f32(np.multiply),
    "vmax": in_f32(np.maximum),
    "vmin": in_f32(np.minimum),
    "vrelu": in_f32(lambda value: np.maximum(value, 0)),
    "vand": _on_bits(np.bitwise_and),
    "vor": _on_bits(np.bitwise_or),
    "vxor": _on_bits(np.bitwise_xor),
    "vnot": _on_bits(np.invert),
}
_FLOAT: dict[str, Compute] = {
    "vdiv": in_f32(np.divide),
    "vexp": in_f32(FUNCTIONS["exp"]),
    "vln": in_f32(FUNCTIONS["log"]),
    "vrec": in_f32(np.reciprocal),
    "vrsqrt": in_f32(FUNCTIONS["rsqrt"]),
    "vsqrt": in_f32(FUNCTIONS["sqrt"]),
}
_INTEGER: dict[str, Compute] = {
    "vpow": integer_power,
    "vshl": lambda value, count: value << count.astype(value.dtype),
    # The library turns the instruction's rounding off, whatever `round` says.
    "vshr": lambda value, count: value >> count.astype(value.dtype),
}
_COMPARISONS: dict[str, Compute] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def apply(op: Op, function: Callable[..., Array]) -> Compute:
    """Writes `function` of the sources to the destination. Axes of size 1 are broadcast."""
    refuse(op, "transpose")
    count = len(op.groups()[0])

    def run(*operands: Any) -> None:
        operands[count].write(function(*map(contents, operands[:count])))

    return run


@ops.pure(*(f"hivm.hir.{name}" for name in (*_ANY_TYPE, *_FLOAT, *_INTEGER)))
def arithmetic(op: Op) -> Compute:
    name, type = op.name.removeprefix("hivm.hir."), op.operands[0]
    functions = _ANY_TYPE | (_FLOAT if is_float(element_dtype(op, type)) else _INTEGER)
    if name not in functions:
        raise op.unsupported(f"of {type.dtype}")
    return apply(op, functions[name])


@ops.pure("hivm.hir.vcmp")
def vcmp(op: Op) -> Compute:
    compare = choose(op, "compare_mode", _COMPARISONS, "eq")
    if op.operands[2].dtype != BOOL:
        raise op.unsupported(f"to {op.operands[2].dtype}")
    if is_float(op.operands[0].dtype):
        return apply(op, lambda left, right: compare(widen(left), widen(right)))
    return apply(op, compare)


@ops.pure("hivm.hir.vsel")
def vsel(op: Op) -> Compute:
    select = apply(op, np.where)
    if op.operands[0].dtype != I8 or op.operands[3].dtype.itemsize == 8:
        return select

    def by_bits(mask: View, chosen: Any, other: Any, target: View, *scratch: View) -> None:
        """Unless it selects i64, the library reads each byte of a mask as eight conditions."""
        strides = (*(stride * 8 for stride in mask.strides[:-1]), 1)
        select(View(mask.memory, mask.start, BOOL, 0, target.shape, strides), chosen, other, target)

    return by_bits


@ops.pure("hivm.hir.vmulextended")
def vmulextended(op: Op) -> Compute:
    def run(left: View, right: View, high: View, low: View, *scratch: View) -> None:
        product = left.read().astype(I32) * right.read()
        high.write(product >> 16)
        low.write(product)

    return run
