"""The functions of libdevice that state how they round: to nearest, down, up or toward zero."""

import math
import operator
from fractions import Fraction

import numpy as np

from tritonpipe.emulator import dtypes
from tritonpipe.emulator.dialects.math import each_element
from tritonpipe.emulator.dtypes import F64, Array, DType, is_float, unsigned
from tritonpipe.emulator.registry import Compute

_ROUNDED: dict[str, Compute] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "rcp": lambda value: 1 / value,
    "fma": lambda left, right, addend: left * right + addend,
    "convert": lambda value: value,
}
_TO_WHOLE: dict[str, Compute] = {"n": np.rint, "z": np.trunc, "d": np.floor, "u": np.ceil}


def arithmetic(name: str, mode: str, dtype: DType) -> Compute:
    """Rounds to nearest, and steps to the next float if the exact result is on the wrong side."""

    def error_sign(nearest: float, *operands: float) -> float:
        if math.isnan(nearest) or not all(map(math.isfinite, operands)):
            return 0
        exact = [Fraction(operand) for operand in operands]
        if name == "sqrt":
            got, wanted = Fraction(nearest) ** 2, exact[0]
        elif name in ("div", "rcp") and not exact[-1]:
            return 0
        else:
            got, wanted = nearest, _ROUNDED[name](*exact)  # type: ignore[assignment]
        return (got > wanted) - (got < wanted)

    def run(*values: Array) -> Array:
        wide = [
            value.astype(np.longdouble if name in ("fma", "convert") else F64) for value in values
        ]
        nearest = (np.sqrt if name == "sqrt" else _ROUNDED[name])(*wide).astype(dtype)
        if mode == "n":
            return nearest
        if mode == "d" and name in ("add", "sub", "fma"):
            # A sum that cancels is -0 in this mode, which is the mirror of the others' +0.
            mirrored = [v if name == "fma" and at == 1 else -v for at, v in enumerate(wide)]
            nearest = -_ROUNDED[name](*mirrored).astype(dtype)
        error = each_element(error_sign, len(values) + 1)(nearest, *values)
        wrong_side = {"d": 1, "u": -1, "z": np.sign(nearest)}[mode]
        other = np.nextafter(nearest, (-error * np.inf).astype(dtype))
        return np.where((error != 0) & (error == wrong_side), other, nearest)

    return run


def to_integer(value: Array, dtype: DType) -> Array:
    """NaN gives the sign bit alone, except from f32 to 32 bits."""
    whole = dtypes.to_integer(value, dtype)
    if value.dtype.itemsize == dtype.itemsize == 4:
        return whole
    return np.where(np.isnan(value), dtypes.integer(1 << 8 * dtype.itemsize - 1, dtype), whole)


def conversion(source: str, target: str, mode: str, dtype: DType) -> Compute:
    if not is_float(dtype):
        whole = np.dtype(f"{'u' if target.startswith('u') else 'i'}{dtype.itemsize}")
        return lambda value: to_integer(_TO_WHOLE[mode](value), whole)
    convert = arithmetic("convert", mode, dtype)
    return (lambda value: convert(unsigned(value))) if source.startswith("u") else convert
