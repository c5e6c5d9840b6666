"""Element types as numpy dtypes, and exact conversions between them.

MLIR's integers have no sign. They are held as signed ones, and an `i1` as a bool.
"""

from functools import cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

Array: TypeAlias = Any
"""A numpy array or scalar."""
DType: TypeAlias = np.dtype[Any]

BOOL, I8, I32, I64 = np.dtype(bool), np.dtype(np.int8), np.dtype(np.int32), np.dtype(np.int64)
F16, F32, F64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
BF16: DType = np.dtype(ml_dtypes.bfloat16)

_FLOATS: list[tuple[str, str, Any]] = [
    ("f64", "fp64", F64),
    ("f32", "fp32", F32),
    ("f16", "fp16", F16),
    ("bf16", "bf16", BF16),
    ("f8E4M3FN", "fp8e4nv", ml_dtypes.float8_e4m3fn),
    ("f8E5M2", "fp8e5", ml_dtypes.float8_e5m2),
    ("f8E4M3FNUZ", "fp8e4b8", ml_dtypes.float8_e4m3fnuz),
    ("f8E5M2FNUZ", "fp8e5b16", ml_dtypes.float8_e5m2fnuz),
]
_WIDTHS = (8, 16, 32, 64)

IR_DTYPES: dict[str, DType] = {
    "i1": BOOL,
    "index": I64,
    **{f"{sign}i{bits}": np.dtype(f"int{bits}") for bits in _WIDTHS for sign in ("", "s", "u")},
    **{name: np.dtype(dtype) for name, _, dtype in _FLOATS},
}
"""By MLIR's spelling."""

SIGNATURE_DTYPES: dict[str, DType] = {
    "i1": BOOL,
    "u1": BOOL,
    "fp8e4b15": I8,
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in _WIDTHS},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in _WIDTHS},
    **{name: np.dtype(dtype) for _, name, dtype in _FLOATS},
}
"""By the spelling of a signature and of `Tensor.dtype`."""

_FLOAT_DTYPES = frozenset(np.dtype(dtype) for _, _, dtype in _FLOATS)
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def is_float(dtype: DType) -> bool:
    return dtype in _FLOAT_DTYPES


def unsigned(value: Array) -> Array:
    """The same bits, as unsigned integers."""
    return value.view(_UNSIGNED[value.dtype.itemsize])


def signed(value: Array) -> Array:
    """An integer as signed operations read it: a true `i1` is -1."""
    return -value.astype(I8) if value.dtype == BOOL else value


def integer(number: int, dtype: DType) -> Array:
    """A Python integer, wrapped to `dtype`."""
    return truncate(np.uint64(number % 2**64), dtype)


def from_python(number: float, dtype: DType) -> Array:
    """A scalar argument as the kernel gets it."""
    return to_float(np.float64(number), dtype) if is_float(dtype) else integer(int(number), dtype)


def to_python(element: Array) -> int | float:
    return float(element) if is_float(element.dtype) else int(element)


def truncate(value: Array, dtype: DType) -> Array:
    """The low bits of an integer."""
    return (value.astype(I8) & I8.type(1)).astype(BOOL) if dtype == BOOL else value.astype(dtype)


def widen(value: Array) -> Array:
    """A float as f32, or as f64 if it is that. No value changes."""
    dtype = value.dtype
    if dtype.itemsize >= 4:
        return value
    if dtype == BF16 or not value.ndim:
        return value.astype(F32)
    # A table is several times as fast as numpy's conversion.
    return _all_values(dtype).take(unsigned(value), mode="wrap")


@cache
def _all_values(dtype: DType) -> Array:
    with np.errstate(invalid="ignore"):
        return np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype).astype(F32)


def to_float(value: Array, dtype: DType, *, saturate: bool = False) -> Array:
    """Rounds a number once, to nearest even. `saturate` gives the largest float for any past it."""
    if value.dtype == dtype:
        return value
    if is_float(value.dtype):
        value = widen(value)
    elif dtype.itemsize < 4:
        value = value.astype(np.longdouble if value.dtype.itemsize == 8 else F64)
    if dtype.itemsize < 4 and value.dtype != F32:
        value = _round_to_odd(value)
    if saturate:
        most = value.dtype.type(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]
        value = np.clip(value, -most, most)
    return value if value.dtype == dtype else value.astype(dtype)


def to_float_toward_zero(value: Array, dtype: DType) -> Array:
    exact = widen(value)
    nearest = to_float(exact, dtype, saturate=True)
    if np.isinf(np.float32("inf").astype(dtype)):
        nearest = np.where(np.isinf(exact), exact.astype(dtype), nearest)
    stepped = (unsigned(nearest) - (np.abs(widen(nearest)) > np.abs(exact))).view(dtype)
    # AMD's fp8 types keep their NaN where the others keep -0.
    return np.where(np.isnan(stepped) & ~np.isnan(exact), np.zeros((), dtype), stepped)[()]


def _round_to_odd(value: Array) -> Array:
    """An f32 that rounds to any narrower float as `value` itself would."""
    nearest = value.astype(F32)
    bits = unsigned(nearest) - (np.abs(nearest) > np.abs(value))
    return (bits | ((nearest != value) & (value == value))).view(F32)


def round_mantissa(value: Array, bits: int) -> Array:
    """An f32 with only this many bits after the point, rounded to nearest even."""
    dropped, pattern = np.uint32(23 - bits), unsigned(value)
    half = np.uint32((1 << 22 - bits) - 1) + (pattern >> dropped & np.uint32(1))
    return np.where(np.isfinite(value), ((pattern + half) >> dropped << dropped).view(F32), value)


def to_hf32(value: Array) -> Array:
    """As Ascend's cube reads an f32 in its fast mode."""
    return round_mantissa(value, 11)


def to_integer(value: Array, dtype: DType) -> Array:
    """Rounds a float toward zero. It saturates, and NaN gives 0."""
    if dtype == BOOL:
        return np.trunc(widen(value)) != 0
    limits = np.iinfo(dtype)
    exact = widen(value).astype(F64)
    is_high = exact >= float(limits.max)
    inside = np.where(is_high | np.isnan(exact), 0, np.maximum(exact, float(limits.min)))
    return np.where(is_high, dtype.type(limits.max), inside.astype(dtype))[()]


def poison(dtype: DType) -> Array:
    """What is read where there is no value: NaN, or a pattern that is easy to recognise."""
    if is_float(dtype):
        return np.float32("nan").astype(dtype)
    return integer(0x5B5B5B5B5B5B5B5B, dtype)
