"""The elements that the two runs left different, each with the store that ttir wrote it by."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tritonpipe.emulator.divergence.variants import Replay
from tritonpipe.emulator.dtypes import (
    BF16,
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    SIGNATURE_DTYPES,
    Array,
    DType,
    is_float,
    unsigned,
)
from tritonpipe.emulator.memory import Memory, Origin
from tritonpipe.emulator.observer import Access, Observer
from tritonpipe.emulator.storage import changed_ranges
from tritonpipe.ir import Operation
from tritonpipe.model.location import Location

_BYTE = np.dtype(np.uint8)
_TOLERANCES = {F16: (1e-3, 1e-5), BF16: (1.6e-2, 1e-5), F32: (1.3e-6, 1e-5), F64: (1e-7, 1e-7)}
"""Relative and absolute, as in `torch.testing.assert_close`. Other types must be equal."""


class Writer(NamedTuple):
    operation: Operation
    location: Location | None
    argument: str
    dtype: DType


@dataclass
class Mismatches:
    """The differing elements that one store wrote to one argument, in order of address."""

    origin: Origin
    dtype: DType
    writer: Writer | None
    """None for elements that ttir leaves alone."""
    starts: Array
    """In bytes from the start of the storage."""
    programs: Array
    expected: Array
    got: Array

    def __len__(self) -> int:
        return len(self.starts)

    def values_in(self, memory: Memory) -> Array:
        return memory.storages[self.origin.storage.name].read(self.starts, self.dtype)

    def drop(self, are_explained: Array) -> None:
        kept = ~are_explained
        self.starts, self.programs = self.starts[kept], self.programs[kept]
        self.expected, self.got = self.expected[kept], self.got[kept]


def close(got: Array, expected: Array, allowance: Array = 0) -> Array:
    """Which elements `torch.testing.assert_close` would pass, given this much more room."""
    if not is_float(got.dtype):
        return got == expected
    relative, absolute = _TOLERANCES.get(got.dtype, (0, 0))
    got, expected = got.astype(F64), expected.astype(F64)
    is_near = np.abs(got - expected) <= absolute + relative * np.abs(expected) + allowance
    return (
        (is_near & np.isfinite(expected)) | (got == expected) | (np.isnan(got) & np.isnan(expected))
    )


def find_mismatches(replay: Replay, expected: Memory, got: Memory) -> list[Mismatches]:
    names = sorted((expected.written | got.written) & expected.storages.keys())
    found = {name: _differing_bytes(name, expected, got) for name in names}
    differing = {name: positions for name, positions in found.items() if positions.size}
    if not differing:
        return []
    log = _WriteLog(expected, differing)
    replay.run(observer=Observer(access=log.record))
    groups = []
    for name in differing:
        for origin, dtype, writer, starts, programs in log.elements(name):
            values = (memory.storages[name].read(starts, dtype) for memory in (expected, got))
            groups.append(Mismatches(origin, dtype, writer, starts, programs, *values))
    for group in groups:
        # Nothing explains a change to an element that the kernel does not write.
        if group.writer is not None:
            group.drop(close(group.got, group.expected))
    return groups


def _differing_bytes(name: str, expected: Memory, got: Memory) -> Array:
    """Their positions, less those of floats that are close and lie in a storage of one type."""
    ours, theirs = expected.storages[name], got.storages[name]
    types = {tensor.dtype for tensor in expected.tensors.values() if tensor.storage == name}
    dtype = SIGNATURE_DTYPES[types.pop()] if len(types) == 1 else _BYTE
    dtype = dtype if is_float(dtype) and ours.size % dtype.itemsize == 0 else _BYTE
    found = [np.empty(0, I64)]
    for start, stop in changed_ranges(ours, theirs):
        left, right = (storage.bytes(start, stop).view(dtype) for storage in (ours, theirs))
        at = np.flatnonzero(unsigned(left) != unsigned(right))
        at = at[~close(right[at], left[at])]
        found.append(np.add.outer(at * dtype.itemsize + start, np.arange(dtype.itemsize)).ravel())
    return np.concatenate(found) if len(found) == 2 else np.unique(np.concatenate(found))


class _WriteLog:
    """The last write of ttir to each differing byte."""

    def __init__(self, memory: Memory, differing: dict[str, Array]) -> None:
        self._memory, self._differing = memory, differing
        self._writers: dict[Writer, int] = {}
        self._last = {name: np.full(len(at), -1, I32) for name, at in differing.items()}
        self._starts = {name: at.copy() for name, at in differing.items()}
        self._programs = {name: np.zeros((len(at), 3), I32) for name, at in differing.items()}

    def record(self, access: Access) -> None:
        origin = self._memory.origin(access.argument)
        if access.kind == "load" or (name := origin.storage.name) not in self._differing:
            return
        dtype, positions = access.values.dtype, self._differing[name]
        writer = Writer(access.operation, access.location, access.argument, dtype)
        number = self._writers.setdefault(writer, len(self._writers))
        starts = access.offsets[access.mask] * dtype.itemsize + origin.start
        programs = access.programs[np.nonzero(access.mask)[0]]
        first, end = (np.searchsorted(positions, starts + size) for size in (0, dtype.itemsize))
        for byte in range(dtype.itemsize):
            hits = np.flatnonzero(first + byte < end)
            at = first[hits] + byte
            self._last[name][at], self._starts[name][at] = number, starts[hits]
            self._programs[name][at] = programs[hits]

    def elements(self, name: str) -> Iterator[tuple[Origin, DType, Writer | None, Array, Array]]:
        """For each writer, the origin and type of its elements, and their starts and programs."""
        last, starts, programs = self._last[name], self._starts[name], self._programs[name]
        for writer, number in self._writers.items():
            if (at := np.flatnonzero(last == number)).size:
                own, firsts = np.unique(starts[at], return_index=True)
                dtype = self._compared_as(writer.argument, writer.dtype)
                yield self._memory.origin(writer.argument), dtype, writer, own, programs[at[firsts]]
        if (unwritten := starts[last < 0]).size:
            origin = self._memory.origin_at(self._memory.storages[name].address + int(unwritten[0]))
            dtype = self._compared_as(origin.name, None)
            own = np.unique(unwritten - (unwritten - origin.start) % dtype.itemsize)
            yield origin, dtype, None, own, np.zeros((len(own), 3), I32)

    def _compared_as(self, argument: str, stored: DType | None) -> DType:
        """The tensor's type, unless it is written as another. Atomics write floats as integers."""
        tensor = self._memory.tensors.get(argument)
        own = SIGNATURE_DTYPES[tensor.dtype] if tensor else _BYTE
        if stored is not None and (stored.itemsize != own.itemsize or is_float(stored)):
            return stored
        return _BYTE if own == BOOL else own
