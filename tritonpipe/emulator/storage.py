"""One allocation, whose bytes are either given or made when they are first used."""

import mmap
from collections.abc import Callable, Sequence

import numpy as np

from tritonpipe.emulator.dtypes import Array, DType

PAGE = 1 << 14
"""The bytes that are made at a time."""
# Without MAP_NORESERVE, Linux refuses a mapping that is larger than the machine's memory.
_UNRESERVED = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000

PageSource = Callable[[int, int], Array]
"""Gives the bytes from a start to a stop."""


class Storage:
    """Positions count bytes from its start. Only `view` checks that they lie inside."""

    def __init__(self, name: str, address: int, data: Array) -> None:
        self.name = name
        self.address = address
        self.size: int = data.size
        self.is_written = False
        self._data = data

    def copy(self) -> "Storage":
        return Storage(self.name, self.address, self._data.copy())

    def used_ranges(self) -> list[tuple[int, int]]:
        """The runs of bytes that may have been read or written."""
        return [(0, self.size)]

    def bytes(self, start: int, stop: int) -> Array:
        """In place."""
        return self.view(start, (stop - start,), (1,), np.dtype(np.uint8))

    def view(
        self,
        start: int,
        shape: Sequence[int],
        strides: Sequence[int],
        dtype: DType,
        *,
        write: bool = False,
    ) -> Array | None:
        """The elements at these strides in bytes, in place. None if any lies outside."""
        if not all(shape):
            return np.empty(shape, dtype)
        low, high = reach(shape, strides)
        if start + low < 0 or start + high + dtype.itemsize > self.size:
            return None
        self._make_blocks(np.int64(start), shape, strides, dtype.itemsize)
        self.is_written |= write
        return np.ndarray(shape, dtype, self._data, start, strides)

    def read(
        self, starts: Array, dtype: DType, shape: Sequence[int] = (), strides: Sequence[int] = ()
    ) -> Array:
        """A copy of the element at each start, or of the block with this shape and strides."""
        blocks, index = self._blocks(starts, dtype, shape, strides)
        return blocks[index].view(dtype) if index.ndim else blocks[index].copy().view(dtype)

    def write(
        self, starts: Array, values: Array, shape: Sequence[int] = (), strides: Sequence[int] = ()
    ) -> None:
        """Where elements coincide, the last one stays."""
        blocks, index = self._blocks(starts, values.dtype, shape, strides)
        blocks[index] = values.view(blocks.dtype)
        self.is_written = True

    def _blocks(
        self, starts: Array, dtype: DType, shape: Sequence[int], strides: Sequence[int]
    ) -> tuple[Array, Array]:
        """Every block that fits, at any byte, and the index of each start among them."""
        size = dtype.itemsize
        self._make_blocks(starts, shape, strides, size)
        low, high = reach(shape, strides)
        count = max(self.size - size - (high - low) + 1, 0)
        blocks = np.ndarray((count, *shape), f"u{size}", self._data, -low, (1, *strides))
        return blocks, starts + low if low else starts

    def _make_blocks(
        self, starts: Array, shape: Sequence[int], strides: Sequence[int], itemsize: int
    ) -> None:
        """Called before any use of these elements."""


class OnDemandStorage(Storage):
    """Takes memory only for the pages that are used."""

    def __init__(self, name: str, address: int, size: int, source: PageSource | None) -> None:
        data = np.frombuffer(mmap.mmap(-1, max(size, 1), _UNRESERVED), np.uint8)[:size]
        super().__init__(name, address, data)
        self._source = source
        self._is_made = np.zeros(-(-size // PAGE), bool)

    def copy(self) -> Storage:
        duplicate = OnDemandStorage(self.name, self.address, self.size, self._source)
        duplicate._is_made = self._is_made.copy()
        for start, stop in self.used_ranges():
            duplicate._data[start:stop] = self._data[start:stop]
        return duplicate

    def used_ranges(self) -> list[tuple[int, int]]:
        """The runs of pages that have been read or written."""
        edges = np.flatnonzero(np.diff(self._is_made, prepend=False, append=False)) * PAGE
        return [(start, min(stop, self.size)) for start, stop in edges.reshape(-1, 2).tolist()]

    def _make_blocks(
        self, starts: Array, shape: Sequence[int], strides: Sequence[int], itemsize: int
    ) -> None:
        # Axes that step by less than a page leave no page out, so they count as one run.
        low, high = 0, itemsize - 1
        for size, stride in zip(shape, strides, strict=True):
            if abs(stride) >= PAGE:
                starts = np.add.outer(starts, np.arange(size) * stride)
            else:
                low, high = low + min((size - 1) * stride, 0), high + max((size - 1) * stride, 0)
        samples = np.append(np.arange(low, high, PAGE), high)
        pages = np.add.outer(starts, samples).ravel() // PAGE
        missing = np.unique(pages[~self._is_made[pages]])
        if self._source:
            for start in (missing * PAGE).tolist():
                stop = min(start + PAGE, self.size)
                self._data[start:stop] = self._source(start, stop)
        self._is_made[missing] = True


def changed_ranges(*copies: Storage) -> set[tuple[int, int]]:
    """The bytes that may have changed in any of these copies of a storage."""
    return {bounds for storage in copies for bounds in storage.used_ranges()}


def reach(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest offset in a block."""
    low = high = 0
    for size, stride in zip(shape, strides, strict=True):
        if stride < 0:
            low += (size - 1) * stride
        else:
            high += (size - 1) * stride
    return low, high
