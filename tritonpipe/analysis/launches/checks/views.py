"""The places between a view's first and last element that are not its own."""

from collections.abc import Iterator
from typing import NamedTuple

from tritonpipe.analysis.launches.accesses import Access
from tritonpipe.analysis.launches.analysis import LaunchAnalysis
from tritonpipe.analysis.launches.forms import Form


class Row(NamedTuple):
    """An access is in a gap where its `position` in a row is `length` or more."""

    position: Form
    length: int


def rows(analysis: LaunchAnalysis, access: Access) -> Iterator[Row]:
    """One for each axis that steps further than the axes inside it reach."""
    tensor = analysis.launch.tensors[access.argument]
    pairs = zip(tensor.strides, tensor.shape, strict=True)
    axes = sorted((stride, size) for stride, size in pairs if stride and size > 1)
    lengths = [1 + sum(s * (n - 1) for s, n in axes[:at]) for at in range(len(axes))]
    levels = [(stride, length) for (stride, _), length in zip(axes, lengths, strict=True)]
    if tensor.itemsize != access.itemsize or all(stride <= length for stride, length in levels):
        return
    position = access.offset.unwrapped
    for stride, length in reversed(levels):
        if stride < length:
            return
        position = analysis.values.algebra.floor_divide(position, stride)[1]
        if stride > length:
            yield Row(position, length)
