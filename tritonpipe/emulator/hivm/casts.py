"""`vcast`, with each of its rounding modes."""

from collections.abc import Callable

import numpy as np

from tritonpipe.emulator.dialects.math import round_half_away
from tritonpipe.emulator.dtypes import (
    BOOL,
    F64,
    Array,
    DType,
    is_float,
    to_float,
    to_integer,
    unsigned,
    widen,
)
from tritonpipe.emulator.hivm.attributes import case, choose, element_dtype
from tritonpipe.emulator.hivm.elementwise import apply
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry

ops = Registry()

Convert = Callable[[Array], Array]

_TO_WHOLE: dict[str, Convert] = {
    "rint": np.rint,
    "round": round_half_away,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
}
_ROUNDS_OUTWARD: dict[str, Compute] = {
    "trunc": lambda exact, inner, outer: False,
    "floor": lambda exact, inner, outer: exact < 0,
    "ceil": lambda exact, inner, outer: exact > 0,
    "round": lambda exact, inner, outer: (
        abs(exact - _exactly(inner)) >= abs(_exactly(outer) - exact)
    ),
    "odd": lambda exact, inner, outer: unsigned(inner) & 1 == 0,
}
"""Whether a number goes away from zero, given the floats on its inner and its outer side."""


@ops.pure("hivm.hir.vcast")
def vcast(op: Op) -> Compute:
    is_unsigned = choose(op, "cast", {"cast_signed": False, "cast_unsigned": True}, "cast_signed")
    source, target = (element_dtype(op, type) for type in op.operands[:2])
    if is_unsigned:
        source, target = _as_unsigned(source), _as_unsigned(target)
    convert = _conversion(op, source, target)
    return apply(op, lambda value: convert(value.view(source)))


def _as_unsigned(dtype: DType) -> DType:
    return np.dtype(f"u{dtype.itemsize}") if dtype.kind == "i" else dtype


def _conversion(op: Op, source: DType, target: DType) -> Convert:
    mode = case(op.get("round_mode", "rint"))
    if target == BOOL:
        return lambda value: value != 0
    if source == BOOL:
        return lambda value: value.astype(np.uint8).astype(target)
    if not is_float(source) and not is_float(target):
        if mode == "truncwithoverflow" or target.itemsize >= source.itemsize:
            return lambda value: value.astype(target)
        return lambda value: np.clip(value, np.iinfo(target).min, np.iinfo(target).max)
    if is_float(source) and (source == target or not is_float(target)):
        to_whole = choose(op, "round_mode", _TO_WHOLE, "rint")
        finish = to_float if source == target else to_integer
        return lambda value: finish(to_whole(widen(value)), target)
    if mode == "rint" or target.itemsize > source.itemsize:
        return lambda value: to_float(value, target)
    rounds_outward = choose(op, "round_mode", _ROUNDS_OUTWARD)
    return lambda value: _rounded(value, target, rounds_outward)


def _exactly(value: Array) -> Array:
    """Holds any of the vector core's numbers, an i64 included."""
    return value.astype(np.longdouble) if value.dtype.itemsize == 8 else value.astype(F64)


def _rounded(value: Array, dtype: DType, rounds_outward: Compute) -> Array:
    exact, nearest = _exactly(value), to_float(value, dtype)
    inner = (unsigned(nearest) - (abs(_exactly(nearest)) > abs(exact))).view(dtype)
    outer = (unsigned(inner) + 1).view(dtype)
    is_inexact = abs(_exactly(inner)) < abs(exact)
    return np.where(is_inexact & rounds_outward(exact, inner, outer), outer, inner)
