"""What Triton can prove about the elements of an integer or pointer value."""

from collections.abc import Iterable
from math import gcd
from typing import NamedTuple

UNBOUNDED = 1 << 62
"""The divisibility of zero, which every number divides."""


class Axis(NamedTuple):
    """The facts along one axis. Each is a power of two, and runs start at multiples of it."""

    contiguity: int = 1
    """The elements come in runs of this length that count up by one."""
    divisibility: int = 1
    """This divides the first element of each such run. For pointers it is in bytes."""
    constancy: int = 1
    """The elements come in runs of this length that are equal."""

    @property
    def common_divisor(self) -> int:
        """What divides every element, not just the first of each run."""
        return self.divisibility if self.contiguity == 1 else 1

    def join(self, other: "Axis") -> "Axis":
        """What holds of a value that is either this one or `other`."""
        contiguity = gcd(self.contiguity, other.contiguity)
        divisibility = gcd(self.divisibility, other.divisibility)
        if contiguity < max(self.contiguity, other.contiguity) < UNBOUNDED:
            # Cutting runs short makes new first elements.
            divisibility = gcd(divisibility, contiguity)
        return Axis(contiguity, divisibility, gcd(self.constancy, other.constancy))


class AxisInfo(NamedTuple):
    """The facts about a value. A scalar counts as one axis of one element."""

    axes: tuple[Axis, ...]
    constant_value: int | None = None
    """The signed number in every element, if it is known. A true `i1` is -1."""

    @classmethod
    def of(cls, axes: Iterable[Axis], constant_value: int | None = None) -> "AxisInfo":
        """Facts from each axis's own. A divisor of every element holds along all of them."""
        axes = tuple(axes)
        if len(axes) > 1 and (common := max(axis.common_divisor for axis in axes)) > 1:
            axes = tuple(
                Axis(axis.contiguity, max(axis.divisibility, common), axis.constancy)
                for axis in axes
            )
        return cls(axes, constant_value)

    @classmethod
    def unknown(cls, shape: tuple[int, ...]) -> "AxisInfo":
        return cls((Axis(),) * len(shape))

    @classmethod
    def filled(cls, shape: tuple[int, ...], number: int) -> "AxisInfo":
        return cls(tuple(Axis(1, power_of_two_in(number), size) for size in shape), number)

    @property
    def contiguity(self) -> list[int]:
        return [axis.contiguity for axis in self.axes]

    @property
    def divisibility(self) -> list[int]:
        return [axis.divisibility for axis in self.axes]

    @property
    def constancy(self) -> list[int]:
        return [axis.constancy for axis in self.axes]

    def join(self, other: "AxisInfo") -> "AxisInfo":
        """What holds of a value that is either this one or `other`."""
        if self == other:
            return self
        same = self.constant_value if self.constant_value == other.constant_value else None
        return AxisInfo.of(map(Axis.join, self.axes, other.axes), same)

    def __str__(self) -> str:
        number = "<none>" if self.constant_value is None else self.constant_value
        return (
            f"contiguity = {self.contiguity}, divisibility = {self.divisibility}, "
            f"constancy = {self.constancy}, constant_value = {number}"
        )


def power_of_two_in(number: int) -> int:
    """The largest power of two that divides `number`."""
    return gcd(number, UNBOUNDED)
