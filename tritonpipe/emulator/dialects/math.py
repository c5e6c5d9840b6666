"""The `math` dialect. Results are within rounding of the true ones, which a device's may not be."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from tritonpipe.emulator.dtypes import F64, Array, to_float, unsigned, widen
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry

ops = Registry()


def each_element(function: Callable[..., float], arity: int = 1) -> Compute:
    """Lifts a function of Python floats, for those that numpy lacks."""
    lifted = np.frompyfunc(function, arity, 1)
    return lambda *values: np.asarray(lifted(*values), F64)[()]


_exact_erf = each_element(math.erf)
_ERF_STEPS = 1 << 13
"""The table's entries in each unit. Past 4, erf rounds to 1 in f32."""


@cache
def _erf_ratios() -> Array:
    points = np.maximum(np.arange(4 * _ERF_STEPS + 2) / _ERF_STEPS, 1e-30)
    return _exact_erf(points) / points


def erf(value: Array) -> Array:
    """For f32, erf(x) / x is interpolated, which is off by at most 2e-9."""
    if value.dtype == F64:
        return _exact_erf(value)
    ratios, clipped = _erf_ratios(), np.clip(value, -4, 4).astype(F64)
    position = np.abs(clipped) * _ERF_STEPS
    index = position.astype(np.intp)
    below, above = ratios.take(index, mode="clip"), ratios.take(index + 1, mode="clip")
    return clipped * (below + (above - below) * (position - index))


def round_half_away(value: Array) -> Array:
    whole = np.trunc(value)
    return whole + np.copysign(np.abs(value - whole) >= 0.5, value).astype(value.dtype)


def fma(left: Array, right: Array, addend: Array) -> Array:
    """In a type that is wide enough for the product of two f32, and nearly so for f64."""
    wide = np.longdouble if left.dtype == F64 else F64
    return left.astype(wide) * right.astype(wide) + addend.astype(wide)


def integer_power(base: Array, exponent: Array) -> Array:
    """As in C, a negative power is 0 unless the base is 1 or -1."""
    is_negative = exponent < 0
    powers = np.power(base, np.where(is_negative, exponent & 1, exponent))
    return np.where(is_negative & (np.abs(base) != 1), 0, powers)


def count_ones(value: Array) -> Array:
    octets = np.ascontiguousarray(value).reshape(-1, 1).view(np.uint8)
    return np.unpackbits(octets, axis=1).sum(axis=1).reshape(value.shape)[()]


def leading_zeros(value: Array) -> Array:
    bits = unsigned(value)
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits | bits >> bits.dtype.type(shift)
    return count_ones(~bits)


def trailing_zeros(value: Array) -> Array:
    return count_ones(~value & (value - value.dtype.type(1)))


FUNCTIONS: dict[str, Compute] = {
    **{
        name: getattr(np, name)
        for name in (
            *("cbrt", "ceil", "copysign", "cos", "cosh", "exp", "exp2", "expm1", "floor", "log"),
            *("log10", "log1p", "log2", "sin", "sinh", "sqrt", "tan", "tanh", "trunc"),
        )
    },
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh")
    },
    "absf": np.abs,
    "erf": erf,
    "erfc": each_element(math.erfc),
    "fma": fma,
    "powf": np.power,
    "round": round_half_away,
    "roundeven": np.rint,
    "rsqrt": lambda value: 1 / np.sqrt(value.astype(F64)),
}
"""Each takes f32 or f64, and may return a wider type."""

_TESTS: dict[str, Compute] = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite}
_INTEGER: dict[str, Compute] = {
    "absi": np.abs,
    "ctlz": leading_zeros,
    "ctpop": count_ones,
    "cttz": trailing_zeros,
}


@ops.pure(*(f"math.{name}" for name in FUNCTIONS))
def function(op: Op) -> Compute:
    compute, dtype = FUNCTIONS[op.name.removeprefix("math.")], op.result.dtype
    return lambda *values: to_float(compute(*map(widen, values)), dtype)


@ops.pure(*(f"math.{name}" for name in _TESTS))
def classify(op: Op) -> Compute:
    test = _TESTS[op.name.removeprefix("math.")]
    return lambda value: test(widen(value))


@ops.pure(*(f"math.{name}" for name in _INTEGER))
def integer_function(op: Op) -> Compute:
    compute, dtype = _INTEGER[op.name.removeprefix("math.")], op.result.dtype
    return lambda value: compute(value).astype(dtype)
