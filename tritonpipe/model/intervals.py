"""Interval arithmetic on integers, for the analyses of both source text and IR.

The result of each operation contains every value that the operation can give for members of its
operands. The arithmetic is that of Python's integers and never overflows. To model a machine's,
call `wrap` on the result.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

Bound = int | float
"""An exact integer. The only floats are `-math.inf` and `math.inf`, for open ends."""

_WIDEST_SHIFT = 64


@dataclass(frozen=True)
class Interval:
    """The integers from `low` to `high`, both included. `Interval()` holds all of them."""

    low: Bound = -math.inf
    high: Bound = math.inf

    @classmethod
    def exactly(cls, value: int) -> "Interval":
        return cls(value, value)

    @classmethod
    def of_type(cls, bits: int, signed: bool = True) -> "Interval":
        low = -(1 << (bits - 1)) if signed else 0
        return cls(low, low + (1 << bits) - 1)

    def __contains__(self, value: int) -> bool:
        return self.low <= value <= self.high

    @property
    def constant(self) -> int | None:
        """The interval's value, if it has only one."""
        return int(self.low) if self.low == self.high else None

    @property
    def magnitude(self) -> Bound:
        """The largest absolute value."""
        return max(-self.low, self.high)

    def fits(self, bits: int, signed: bool = True) -> bool:
        whole = Interval.of_type(bits, signed)
        return whole.low <= self.low and self.high <= whole.high

    def wrap(self, bits: int, signed: bool = True) -> "Interval":
        """The values once they are stored in a type: the whole type, if any may wrap around."""
        return self if self.fits(bits, signed) else Interval.of_type(bits, signed)

    def union(self, other: "Interval") -> "Interval":
        """The smallest interval that contains both."""
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def widen(self, later: "Interval") -> "Interval":
        """Opens each end that `later` goes past, so that the analysis of a loop terminates."""
        return Interval(
            self.low if later.low >= self.low else -math.inf,
            self.high if later.high <= self.high else math.inf,
        )

    def minimum(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), min(self.high, other.high))

    def maximum(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), max(self.high, other.high))

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __abs__(self) -> "Interval":
        return Interval(max(self.low, -self.high, 0), self.magnitude)

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(_add(self.low, other.low), _add(self.high, other.high))

    def __sub__(self, other: "Interval") -> "Interval":
        return self + -other

    def __mul__(self, other: "Interval") -> "Interval":
        return _spanning(_corners(_multiply, self, other))

    def __floordiv__(self, divisor: "Interval") -> "Interval":
        """Rounds down, as Python does."""
        return self._quotient(divisor, _divide_down)

    def ceildiv(self, divisor: "Interval") -> "Interval":
        return -(-self // divisor)

    def truncdiv(self, divisor: "Interval") -> "Interval":
        """Rounds towards zero, as `arith.divsi` does."""
        return self._quotient(divisor, _divide_towards_zero)

    def _quotient(self, divisor: "Interval", divide: Callable[[Bound, Bound], Bound]) -> "Interval":
        """A division by zero has no result, so the divisor's two signs are taken separately."""
        return _spanning(
            corner
            for top, bottom in ((self, divisor), (-self, -divisor))
            if bottom.high > 0
            for corner in _corners(divide, top, Interval(max(bottom.low, 1), bottom.high))
        )

    def remainder(self, divisor: "Interval") -> "Interval":
        """Has the dividend's sign, as `arith.remsi` does, and unlike Python's `%`."""
        largest = max(divisor.magnitude - 1, 0)
        return Interval(max(min(self.low, 0), -largest), min(max(self.high, 0), largest))

    def __and__(self, other: "Interval") -> "Interval":
        masks = [operand.high for operand in (self, other) if operand.low >= 0]
        return Interval(0, min(masks)) if masks else Interval()

    def __lshift__(self, count: "Interval") -> "Interval":
        return self * _powers_of_two(count)

    def __rshift__(self, count: "Interval") -> "Interval":
        return self // _powers_of_two(count)


def _corners(
    operation: Callable[[Bound, Bound], Bound], left: Interval, right: Interval
) -> list[Bound]:
    """An operation that is monotonic in each operand has its extremes among these."""
    return [operation(a, b) for a in (left.low, left.high) for b in (right.low, right.high)]


def _spanning(bounds: Iterable[Bound]) -> Interval:
    ordered = sorted(bounds)
    return Interval(ordered[0], ordered[-1]) if ordered else Interval()


def _powers_of_two(count: Interval) -> Interval:
    """A negative shift has no result. A huge one is left open, since its power is costly."""
    low, high = (1 << int(min(max(end, 0), _WIDEST_SHIFT)) for end in (count.low, count.high))
    return Interval(low, high if count.high <= _WIDEST_SHIFT else math.inf)


# These never mix an integer with infinity: Python would convert it to a float, and may overflow.


def _is_open(bound: Bound) -> bool:
    return isinstance(bound, float)


def _add(a: Bound, b: Bound) -> Bound:
    return a if _is_open(a) else b if _is_open(b) else a + b


def _multiply(a: Bound, b: Bound) -> Bound:
    if a == 0 or b == 0:
        return 0
    if _is_open(a) or _is_open(b):
        return math.inf if (a > 0) == (b > 0) else -math.inf
    return a * b


def _divide_down(top: Bound, positive: Bound) -> Bound:
    if _is_open(top):
        return top
    if _is_open(positive):
        return 0 if top >= 0 else -1
    return top // positive


def _divide_towards_zero(top: Bound, positive: Bound) -> Bound:
    return _divide_down(top, positive) if top >= 0 else -_divide_down(-top, positive)
