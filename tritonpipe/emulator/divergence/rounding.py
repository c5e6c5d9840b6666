"""The error that each floating-point operation is allowed to have."""

import re
from typing import NamedTuple

import ml_dtypes
import numpy as np

from tritonpipe.emulator.dialects import arith
from tritonpipe.emulator.dtypes import F32, F64, Array, is_float
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute
from tritonpipe.emulator.values import compact, dense

_IEEE = 2
_APPROXIMATION = 2.0**-17
"""The relative error of a library's function: 64 to 128 ulp of an f32. Its `erf` reaches 72."""
_NEAR_ZERO = 2.0**-22
"""The absolute error of one that subtracts numbers near 1, as `tanh` and `expm1` do."""

_EXACT = re.compile(
    "absf|fabs|ceil|floor|trunc|round|roundeven|rint|nearbyint|copysign|nextafter|relu|ldexp|.*_as_.*"
)
_INSTRUCTIONS = re.compile("exp|log|sqrt|rsqrt|recip|fma|divf|div_rz")
"""Functions that the hardware has, to within a few ulp."""
_RELATIVE_ONLY = re.compile("exp2|exp10|pow|powf|hypot|cbrt|cosh|tgamma")
_PERIODIC = re.compile("sin|cos|tan")


class ErrorModel(NamedTuple):
    size: Compute
    """The typical error, given the result and the operands, each as f32 or wider."""
    is_approximation: bool = False


def error_model(op: Op) -> ErrorModel | None:
    """None for an operation that is exact, or that does not give one float."""
    if len(op.results) != 1 or op.result.is_pointer or not is_float(op.result.dtype):
        return None
    eps = float(ml_dtypes.finfo(op.result.dtype).eps)  # type: ignore[no-untyped-call]
    dialect, _, name = op.name.partition(".")
    if name in ("addf", "subf", "mulf", "divf"):
        return _rounded_once(arith.FLOAT[name], eps)
    if name in ("truncf", "fp_to_fp"):
        return _rounded_once(lambda value: value, eps)
    if name in ("remf", "mod"):
        return ErrorModel(lambda result, dividend, divisor: eps * np.abs(dividend))
    if name in ("reduce", "scan"):
        return _combination(op, eps)
    if name == "dot":
        return _dot(op, eps)
    if name == "dot_scaled":
        return ErrorModel(lambda result, *_: 2.0**-8 * np.sqrt(np.mean(np.square(result))))
    if name == "extern_elementwise":
        return _function(re.sub(r"^__\w+?_|(?<!er)f$|D[hb]$|_fp\d+$", "", op.get("symbol")), eps)
    if dialect == "math" or name.startswith("precise_"):
        return _function(name.removeprefix("precise_"), eps)
    return None


def _rounded_once(function: Compute, eps: float) -> ErrorModel:
    """Only a result that had to be rounded may differ: a compiler may keep more digits."""

    def size(result: Array, first: Array, *others: Array) -> Array:
        return eps * np.abs(result) * (function(first.astype(F64), *others) != result)

    return ErrorModel(size)


def _combination(op: Op, eps: float) -> ErrorModel | None:
    """Of a plain sum or product. The steps of any other combiner have errors of their own."""
    steps = [step.name for step in op.regions[0].blocks[0].steps]
    axis, shape = op.get("axis") + 1, op.operands[0].shape
    if steps == ["arith.mulf"]:
        return ErrorModel(lambda result, *_: eps * np.abs(result) * np.sqrt(shape[axis - 1]))
    if steps != ["arith.addf"]:
        return None
    is_scan = op.name == "tt.scan"
    order = (slice(None),) * axis + (slice(None, None, -1 if op.get("reverse") else 1),)

    def size(result: Array, addends: Array) -> Array:
        """That of adding in sequence, where each partial sum is rounded."""
        addends = dense(addends, shape).astype(F64)[order]
        squares = np.square(addends) + np.square(addends.cumsum(axis)) / 4
        is_whole = (addends == np.rint(addends)).all(axis, keepdims=True)
        is_exact = is_whole & (np.abs(addends).sum(axis, keepdims=True) < 1 / eps)
        errors = (eps * np.sqrt(squares.cumsum(axis)) * ~is_exact)[order]
        return compact(errors if is_scan else errors.max(axis))

    return ErrorModel(size)


def _dot(op: Op, eps: float) -> ErrorModel:
    left_shape, right_shape = op.operands[0].shape, op.operands[1].shape
    # A lower precision is a permission: the compiler need not drop the digits.
    may_cut = op.operands[0].dtype == F32 and op.get("inputPrecision") != _IEEE

    def size(result: Array, left: Array, right: Array, addend: Array) -> Array:
        left, right = np.abs(dense(left, left_shape)), np.abs(dense(right, right_shape))
        cut = 2.0**-11 * np.sqrt(np.square(left) @ np.square(right)) if may_cut else 0
        return compact(2.0**-23 * (left @ right) + cut) + eps * (np.abs(result) + np.abs(addend))

    return ErrorModel(size)


def _function(name: str, eps: float) -> ErrorModel | None:
    if _EXACT.fullmatch(name):
        return None
    if _INSTRUCTIONS.fullmatch(name):
        return ErrorModel(lambda result, *_: 2 * eps * np.abs(result))
    relative, absolute = (
        max(_APPROXIMATION, eps),
        0 if _RELATIVE_ONLY.fullmatch(name) else _NEAR_ZERO,
    )
    growth = 1 if _PERIODIC.fullmatch(name) else 0

    def size(result: Array, first: Array, *others: Array) -> Array:
        return relative * np.abs(result) + absolute * (1 + growth * np.abs(first))

    return ErrorModel(size, is_approximation=True)
