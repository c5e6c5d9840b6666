"""The bytes that accesses touch, and whether two programs touched the same ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tritonpipe.emulator.dtypes import Array, DType
from tritonpipe.emulator.storage import Storage, reach


class Footprint(NamedTuple):
    """Equal strided blocks in one storage. A scattered access has blocks of one element."""

    storage: Storage
    dtype: DType
    starts: Array
    programs: Array
    """For each index on the first axis of `starts`, or for all of them, its program's ids."""
    shape: Sequence[int] = ()
    strides: Sequence[int] = ()

    def read(self) -> Array:
        return self.storage.read(self.starts, self.dtype, self.shape, self.strides)

    def write(self, values: Array) -> None:
        self.storage.write(self.starts, values, self.shape, self.strides)

    def runs(self, is_exact: bool) -> Array:
        """Rows of first bytes, ends and programs. Unless exact, a run covers a whole block."""
        starts, shape, strides = self.starts, list(self.shape), list(self.strides)
        owners = self.programs @ np.array([1, 1 << 31, 1 << 47])
        if len(owners) > len(starts):
            starts = np.broadcast_to(starts, (len(owners), *starts.shape[1:]))
        length, low = self.dtype.itemsize, 0
        if is_exact:
            for size, stride in sorted(zip(shape, strides, strict=True), key=lambda a: abs(a[1])):
                if 0 <= stride <= length:
                    length += (size - 1) * stride
                else:
                    starts = np.add.outer(starts, np.arange(size) * stride)
        else:
            low, high = reach(shape, strides)
            length += high - low
        firsts = starts.ravel() + low
        return np.stack([firsts, firsts + length, np.repeat(owners, len(firsts) // len(owners))])


def overlap(writes: Sequence[Footprint], reads: Sequence[Footprint], *, may_share: bool) -> bool:
    """Whether one program touches what another writes. With `may_share`, only reads count."""
    return all(
        _runs_overlap(_runs(writes, is_exact), _runs(reads, is_exact), may_share)
        for is_exact in (False, True)
    )


def _runs(footprints: Sequence[Footprint], is_exact: bool) -> Array:
    runs = (footprint.runs(is_exact) for footprint in footprints)
    return np.concatenate([np.empty((3, 0), np.int64), *runs], axis=1)


def _runs_overlap(writes: Array, reads: Array, may_share: bool) -> bool:
    if not writes.size:
        return False
    firsts, ends, owners = writes[:, np.argsort(writes[0], kind="stable")]
    ends = np.maximum.accumulate(ends)
    # Written runs that overlap form a cluster. One with several owners belongs to no program.
    heads = np.flatnonzero(np.append(True, firsts[1:] >= ends[:-1]))
    is_shared = np.minimum.reduceat(owners, heads) != np.maximum.reduceat(owners, heads)
    if is_shared.any() and not may_share:
        return True
    owners = np.where(is_shared, -1, owners[heads])
    changes = np.cumsum(np.append(0, owners[1:] != owners[:-1]))
    first = np.searchsorted(ends[np.append(heads[1:] - 1, -1)], reads[0], side="right")
    last = np.searchsorted(firsts[heads], reads[1]) - 1
    meets = first <= last
    first, last = first[meets], last[meets]
    return bool(((owners[first] != reads[2, meets]) | (changes[first] != changes[last])).any())
