"""Which pointer arguments of a launch may reach the same memory."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from tritonpipe.model.launch import Launch, Tensor


class Overlap(NamedTuple):
    first: str
    second: str
    is_same_start: bool
    """Whether both point to one element and have one width, so that equal offsets meet."""


def overlaps(launch: Launch) -> Iterator[Overlap]:
    for (first, one), (second, other) in combinations(launch.tensors.items(), 2):
        if one.storage == other.storage and _may_meet(one, other):
            is_same_start = (one.offset, one.itemsize) == (other.offset, other.itemsize)
            yield Overlap(first, second, is_same_start)


def _may_meet(one: Tensor, other: Tensor) -> bool:
    """False for views that lie apart, or that take different columns of the same rows."""
    (start, stop), (other_start, other_stop) = _byte_range(one), _byte_range(other)
    if stop <= other_start or other_stop <= start:
        return False
    for pitch in {step * one.itemsize for step in one.strides if step}:
        (start, stop), (other_start, other_stop) = _columns(one, pitch), _columns(other, pitch)
        if max(stop, other_stop) <= pitch and (stop <= other_start or other_stop <= start):
            return False
    return True


def _byte_range(tensor: Tensor) -> tuple[int, int]:
    return tensor.offset * tensor.itemsize, (tensor.offset + tensor.span) * tensor.itemsize


def _columns(tensor: Tensor, pitch: int) -> tuple[int, int]:
    """The bytes that it takes of each row, where the storage has rows of this many."""
    steps = (step * tensor.itemsize % pitch for step in tensor.strides)
    reach = sum((size - 1) * step for size, step in zip(tensor.shape, steps, strict=True))
    start = tensor.offset * tensor.itemsize % pitch
    return start, start + reach + tensor.itemsize


def is_named_stride(parameter: str) -> bool:
    """A value alone does not tell: a hop between frames may equal a stride in one launch."""
    return "stride" in parameter.lower()


def equal_arguments(launch: Launch, overlap: Overlap) -> dict[str, str]:
    """For a view that is passed twice, one name for its pointers and for each of its strides."""
    one, other = launch.tensors[overlap.first], launch.tensors[overlap.second]
    names = {overlap.second: overlap.first} if overlap.is_same_start else {}
    for stride in one.strides if names and one.strides == other.strides else ():
        same = [name for name, value in launch.args.items() if value == stride]
        names |= dict.fromkeys(same, min(same, default=""))
    return names
