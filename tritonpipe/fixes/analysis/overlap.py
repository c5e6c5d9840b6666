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
    """Views of one storage count only if the stretches of memory that they span meet."""
    for (first, one), (second, other) in combinations(launch.tensors.items(), 2):
        (start, stop), (other_start, other_stop) = _stretch(one), _stretch(other)
        if one.storage == other.storage and start < other_stop and other_start < stop:
            yield Overlap(first, second, (start, one.itemsize) == (other_start, other.itemsize))


def _stretch(tensor: Tensor) -> tuple[int, int]:
    return tensor.offset * tensor.itemsize, (tensor.offset + tensor.span) * tensor.itemsize
