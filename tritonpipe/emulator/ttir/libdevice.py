"""External functions: NVIDIA's `__nv_*`, AMD's `__ocml_*` and `__ockl_*`, and Ascend's `__hmf_*`.

Floats are computed in f64 and then rounded, so a fast or approximate function gives its true value.
"""

import math
import re
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from tritonpipe.emulator.dialects import arith
from tritonpipe.emulator.dialects import math as upstream
from tritonpipe.emulator.dialects.math import each_element
from tritonpipe.emulator.dtypes import F64, I32, I64, Array, DType, is_float, to_float, unsigned
from tritonpipe.emulator.errors import NotEmulated
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.ttir import rounding
from tritonpipe.emulator.ttir import special_functions as special

ops = Registry()


def _norm(*values: Array) -> Array:
    return reduce(np.hypot, values)


def _sinpi(value: Array) -> Array:
    whole = np.rint(value)
    return np.sin(np.pi * (value - whole)) * (1 - 2 * (whole % 2))


def _logb(value: Array) -> Array:
    is_ordinary = np.isfinite(value) & (value != 0)
    return np.where(is_ordinary, np.frexp(value)[1] - 1, np.log2(np.abs(value)))


def _ldexp(value: Array, exponent: Array) -> Array:
    if is_float(exponent.dtype):
        return value * np.exp2(exponent)
    return np.ldexp(value, exponent)


_REAL: dict[str, Compute] = {
    **upstream.FUNCTIONS,
    **dict.fromkeys(("pow", "powi", "pown"), np.power),
    **dict.fromkeys(("rint", "llrint", "nearbyint"), np.rint),
    **dict.fromkeys(("ldexp", "scalbn"), _ldexp),
    **dict.fromkeys(("finite", "isfinite"), np.isfinite),
    **dict.fromkeys(("hypot", "norm3d", "norm4d"), _norm),
    **dict.fromkeys(("rhypot", "rnorm3d", "rnorm4d"), lambda *values: 1 / _norm(*values)),
    **{
        name: each_element(getattr(special, name))
        for name in ("erfcinv", "erfcx", "erfinv", "lgamma", "normcdfinv", "tgamma")
    },
    **{
        f"{kind}{order}": each_element(partial(getattr(special, f"bessel_{kind}"), order))
        for kind in "ijy"
        for order in (0, 1)
    },
    "cospi": lambda value: _sinpi(0.5 - np.abs(np.fmod(value, 2))),
    "exp10": lambda value: np.power(10, value),
    "fabs": np.abs,
    "fdim": lambda left, right: np.where(left <= right, 0, left - right),
    "fdivide": np.divide,
    "fmod": np.fmod,
    "ilogb": _logb,
    "isinf": np.isinf,
    "isnan": np.isnan,
    "jn": each_element(special.bessel_j, 2),
    "llround": upstream.round_half_away,
    "logb": _logb,
    "normcdf": lambda value: upstream.FUNCTIONS["erfc"](-value / math.sqrt(2)) / 2,
    "rcbrt": lambda value: 1 / np.cbrt(value),
    "recip": np.reciprocal,
    "relu": lambda value: np.maximum(value, 0),
    "remainder": each_element(special.remainder, 2),
    "saturate": lambda value: np.fmin(np.fmax(value, 0), 1),
    "signbit": np.signbit,
    "sinpi": _sinpi,
    "yn": each_element(special.bessel_y, 2),
}


def _reverse_bits(value: Array) -> Array:
    octets = np.ascontiguousarray(value).reshape(-1, 1).view(np.uint8)
    reversed_ = np.packbits(np.unpackbits(octets, axis=1)[:, ::-1], axis=1)
    return np.ascontiguousarray(reversed_).view(value.dtype).reshape(value.shape)


def _join_halves(high: Array, low: Array) -> Array:
    return high.astype(I64) << 32 | unsigned(low).astype(I64)


def _byte_perm(low: Array, high: Array, selector: Array) -> Array:
    both = _join_halves(high, low)
    return sum((both >> 8 * (selector >> 4 * at & 7) & 255) << 8 * at for at in range(4))


def _on_unsigned(compute: Compute) -> Compute:
    return lambda *values: compute(*map(unsigned, values))


_SIGNED_OR_NOT: dict[str, Compute] = {
    "hadd": lambda left, right: (left.astype(I64) + right) >> 1,
    "rhadd": lambda left, right: (left.astype(I64) + right + 1) >> 1,
    "mul24": lambda left, right: (left << 8 >> 8) * (right << 8 >> 8),
    "sad": lambda left, right, addend: np.abs(left.astype(I64) - right) + addend,
}
_BITS: dict[str, Compute] = {
    **_SIGNED_OR_NOT,
    **{f"u{name}": _on_unsigned(compute) for name, compute in _SIGNED_OR_NOT.items()},
    **dict.fromkeys(("abs", "iabs", "llabs"), np.abs),
    **dict.fromkeys(("popc", "popcount"), upstream.count_ones),
    **dict.fromkeys(("mulhi", "mul64hi"), arith.multiply_high_signed),
    **dict.fromkeys(("umulhi", "umul64hi"), _on_unsigned(arith.multiply_high)),
    "brev": _reverse_bits,
    "byte_perm": _byte_perm,
    "clz": upstream.leading_zeros,
    "double2hiint": lambda value: value.view(I64) >> 32,
    "double2loint": lambda value: value.view(I64).astype(I32),
    "ffs": lambda value: (upstream.trailing_zeros(value) + 1) * (value != 0),
    "hiloint2double": lambda high, low: _join_halves(high, low).view(F64),
    "nextafter": np.nextafter,
}
"""These take their operands as they are."""


def _real(compute: Compute, dtype: DType) -> Compute:
    def run(*values: Array) -> Array:
        made = compute(*(to_float(v, F64) if is_float(v.dtype) else v for v in values))
        if is_float(dtype):
            return to_float(made, dtype)
        return rounding.to_integer(made, dtype) if is_float(made.dtype) else made

    return run


_AFFIXES = re.compile(
    r"__(?:nv|ocml|ockl|triton_hip|hmf)_(?:fast_)?(?:cyl_bessel_)?(\w+?)(?:_(?:fp?|u)\d\d|D[hb])?"
)


def function_of(symbol: str, dtype: DType) -> Callable[..., Array] | None:
    name = spelled[1] if (spelled := _AFFIXES.fullmatch(symbol)) else ""
    if name == "powi" and not is_float(dtype):
        return upstream.integer_power
    if "_as_" in name:
        return lambda value: value.view(dtype)
    if parts := re.fullmatch(r"([a-z]+)2([a-z]+)_r([nzdu])", name):
        return rounding.conversion(parts[1], parts[2], parts[3], dtype)
    if parts := re.fullmatch(r"[fd]?(add|sub|mul|div|rcp|sqrt|fma)f?_r([nzdu])", name):
        return rounding.arithmetic(parts[1], parts[2], dtype)
    # A suffix tells the type, as in `expf`, `isnand` and `clzll`.
    for stem in (name.replace("frsqrt_rn", "rsqrt"), re.sub(r"(f|d|ll)$", "", name)):
        if stem in _BITS:
            return _BITS[stem]
        if stem in _REAL:
            return _real(_REAL[stem], dtype)
    return None


@ops.pure("tt.extern_elementwise")
def extern_elementwise(op: Op) -> Compute:
    symbol, dtype = op.get("symbol"), op.result.dtype
    if (compute := function_of(symbol, dtype)) is None:
        raise NotEmulated(symbol)
    return lambda *values: np.asarray(compute(*values)).astype(dtype, copy=False)[()]
