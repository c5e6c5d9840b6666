"""What is known of a value in a kernel, for every launch."""

from dataclasses import dataclass, replace
from enum import IntEnum

from tritonpipe.fixes.analysis.polynomial import Polynomial

LANE = "<lane>"
"""An element's position in the block. It also marks the block's axis in a shape."""
UNKNOWN = "?"

Shape = tuple[str, ...]
"""Each axis's length, as the kernel spells it."""


class Precision(IntEnum):
    """The least that a value's type can be. Arithmetic gives the greatest of its operands'."""

    ANY = 0
    FLOAT = 1
    FP32 = 2


@dataclass(frozen=True)
class Value:
    number: Polynomial
    """Equal numbers are equal values, lane by lane."""
    shape: Shape = ()
    roots: frozenset[str] = frozenset()
    """The parameters whose tensors it may point into."""
    bounds: frozenset[Polynomial] = frozenset()
    """For a mask: it is true only in lanes below each of these."""
    zero_from: frozenset[Polynomial] = frozenset()
    """It is 0 in the lanes from each of these on."""
    precision: Precision = Precision.ANY
    doubles: frozenset[str] = frozenset()
    """It is fp64 exactly if one of these dtypes is."""
    dtype: str = ""
    """An expression for its dtype that is valid anywhere in the kernel, if there is one."""
    is_index: bool = False
    """Whether it is an integer or a pointer, so that sums can be regrouped."""
    is_static: bool = False
    in_pass: bool = False
    """Whether it can only be computed inside a pass."""
    is_uneven: bool = False
    """Whether only some branches give it the block's axis."""

    @property
    def is_wide(self) -> bool:
        return LANE in self.shape


def broadcast(*shapes: Shape) -> Shape | None:
    """None if the block's axis meets an axis that is spelled otherwise, or appears twice."""
    rank = max(map(len, shapes), default=0)
    axes = zip(*(("1",) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    lengths = [set(axis) - {"1"} for axis in axes]
    if [axis for axis in lengths if LANE in axis] not in ([], [{LANE}]):
        return None
    return tuple(min(axis, default="1") for axis in lengths)


def merged_roots(*choices: Value) -> frozenset[str]:
    """Where one choice is a pointer, all are. One with no roots was made from an integer."""
    roots = frozenset(root for choice in choices for root in choice.roots)
    return roots | {UNKNOWN} if roots and not all(choice.roots for choice in choices) else roots


def either(first: Value, second: Value, number: Polynomial, shape: Shape) -> Value:
    """A variable after a branch."""
    if first == second:
        return first
    return Value(
        number,
        shape,
        merged_roots(first, second),
        precision=min(first.precision, second.precision),
        doubles=first.doubles if first.doubles == second.doubles else frozenset({UNKNOWN}),
        dtype=first.dtype if first.dtype == second.dtype else "",
        is_index=first.is_index and second.is_index,
        in_pass=first.in_pass or second.in_pass,
        is_uneven=first.shape != second.shape or first.is_uneven or second.is_uneven,
    )


def carried(value: Value, number: Polynomial, is_unrolled: bool) -> Value:
    """A variable that a loop changes. Only its shape and its type are still known."""
    kept = Value(
        number,
        value.shape,
        value.roots,
        precision=value.precision,
        doubles=value.doubles,
        dtype=value.dtype,
        is_index=value.is_index,
        in_pass=value.in_pass,
        is_uneven=value.is_uneven,
    )
    return untyped(kept) if is_unrolled else kept


def untyped(value: Value) -> Value:
    return replace(value, precision=Precision.ANY, doubles=frozenset({UNKNOWN}), dtype="")
