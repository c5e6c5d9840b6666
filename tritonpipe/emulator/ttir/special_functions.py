"""Functions of libdevice that numpy and `math` lack. Each takes and gives one f64."""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from tritonpipe.emulator.dtypes import Array

_ASYMPTOTIC_FROM = 25


def normcdfinv(p: float) -> float:
    if 0 < p < 1:
        return NormalDist().inv_cdf(p)
    return {0.0: -math.inf, 1.0: math.inf}.get(p, math.nan)


def erfcinv(y: float) -> float:
    return -normcdfinv(y / 2) / math.sqrt(2)


def erfinv(y: float) -> float:
    x = math.copysign(erfcinv(1 - abs(y)), y)
    if abs(y) < 0.5:
        # 1 - y lost digits, which a step of Newton's method brings back.
        x -= (math.erf(x) - y) * math.exp(x * x) * math.sqrt(math.pi) / 2
    return x


def erfcx(x: float) -> float:
    if not x >= _ASYMPTOTIC_FROM:
        return float(np.exp(x * x)) * math.erfc(x)
    terms = np.cumprod([1, *((1 - 2 * k) / (2 * x * x) for k in range(1, 9))])
    return float(terms.sum()) / (x * math.sqrt(math.pi))


def lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


def tgamma(x: float) -> float:
    try:
        return math.gamma(x)
    except (ValueError, OverflowError):
        return math.nan if x <= -1 else math.copysign(math.inf, x)


def remainder(x: float, y: float) -> float:
    return math.nan if math.isinf(x) or y == 0 else math.remainder(x, y)


@cache
def _quadrature() -> tuple[Array, Array]:
    """Gauss-Legendre's nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(160)
    return (nodes + 1) / 2, weights / 2


def _hankel(order: int, x: float) -> complex:
    """J + iY, for a large x."""
    ratios = (1j * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k * x) for k in range(1, 24))
    phase = np.exp(1j * x) * np.exp(-1j * math.pi * (2 * order + 1) / 4)
    return complex(math.sqrt(2 / (math.pi * x)) * phase * np.cumprod([1, *ratios]).sum())


def _is_large(order: int, x: float) -> bool:
    return x > max(_ASYMPTOTIC_FROM, min(order**2, 100))


def _power_series(order: int, x: float, sign: int) -> float:
    ratios = [x / (2 * k) for k in range(1, order + 1)]
    terms = np.cumprod([1, *(sign * x * x / (4 * k * (k + order)) for k in range(1, 40 + int(x)))])
    return float(math.prod(ratios) * terms.sum())


def bessel_j(order: int, x: float) -> float:
    if order < 0 or not math.isfinite(x):
        return 0 if order >= 0 and math.isinf(x) else math.nan
    if x < 0:
        return bessel_j(order, -x) * (-1 if order % 2 else 1)
    if x * x < 4 * (order + 1):
        return _power_series(order, x, -1)
    if _is_large(order, x):
        return _hankel(order, x).real
    nodes, weights = _quadrature()
    return float(weights @ np.cos(order * math.pi * nodes - x * np.sin(math.pi * nodes)))


def bessel_y(order: int, x: float) -> float:
    if order < 0 or not 0 < x < math.inf:
        return {0.0: -math.inf, math.inf: 0}.get(x, math.nan) if order >= 0 else math.nan
    if _is_large(order, x):
        return _hankel(order, x).imag
    nodes, weights = _quadrature()
    waves = weights @ np.sin(x * np.sin(math.pi * nodes) - order * math.pi * nodes)
    end = math.asinh((50 + 8 * order) / x)
    t = end * nodes
    decay = np.exp(order * t - x * np.sinh(t)) + (-1) ** order * np.exp(-order * t - x * np.sinh(t))
    return float(waves - end * (weights @ decay) / math.pi)


def bessel_i(order: int, x: float) -> float:
    size = _power_series(order, abs(x), 1) if abs(x) < 720 else abs(x) * math.inf
    return math.copysign(size, x) if order else size
