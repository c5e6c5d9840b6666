"""Global memory: the tensors of one launch, and the accesses that left them."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from tritonpipe.emulator.dtypes import SIGNATURE_DTYPES, Array, DType, poison
from tritonpipe.emulator.errors import EmulationError, Program
from tritonpipe.emulator.storage import OnDemandStorage, Storage, changed_ranges
from tritonpipe.model.launch import Tensor
from tritonpipe.model.location import Location

Kind = Literal["load", "store", "atomic"]
Fill = Callable[[str, Tensor, int, int], Array]
"""`fill(name, tensor, start, stop)` gives these elements of the storage of the argument `name`.

It is called once for each page, with the first argument that lies in the storage. The result is
cast to the tensor's dtype, and may be a single number.
"""
Resolve = Callable[[int], tuple[int, Array] | None]
"""Gives the first address and the bytes of the allocation that holds an address."""

_SPACING = 1 << 44


@dataclass(frozen=True)
class Fault:
    """The first access by one line that left the storage of one argument."""

    kind: Kind
    location: Location | None
    argument: str
    """Empty for an address that lies in no allocation. `offset` is then that address."""
    program: Program
    lane: tuple[int, ...]
    offset: int
    """In elements of the access, from the tensor's first."""
    extent: int
    """The tensor's span, in the same elements."""
    count: int
    """How many such elements there were, in all programs."""


class Site(NamedTuple):
    """Who makes an access."""

    location: Location | None
    programs: Array
    """One program's three ids, or a row of them for each index on the access's first axis."""


@dataclass(frozen=True)
class Origin:
    """What a pointer was derived from. It can reach only that storage."""

    name: str
    index: int
    """Its position in `Memory.origins`."""
    storage: Storage
    start: int
    """Where its first element lies in the storage, in bytes."""
    span_bytes: int

    @property
    def address(self) -> int:
        return self.storage.address + self.start


class Memory:
    """`storages` are uint8 arrays, updated in place. The others are made from `fill`, or are 0."""

    def __init__(
        self,
        tensors: Mapping[str, Tensor],
        storages: Mapping[str, Array] | None = None,
        *,
        fill: Fill | None = None,
        addresses: Mapping[str, int] | None = None,
        resolve: Resolve | None = None,
    ) -> None:
        self.tensors = dict(tensors)
        self.storages: dict[str, Storage] = {}
        self.faults: list[Fault] = []
        self.origins = [Origin("", 0, Storage("", 0, np.empty(0, np.uint8)), 0, 0)]
        """The first stands for every address that lies in no allocation."""
        self._resolve = resolve
        for name, tensor in tensors.items():
            key = tensor.storage
            if key not in self.storages:
                address = (addresses or {}).get(key, (len(self.storages) + 16) * _SPACING)
                if storages and key in storages:
                    self.storages[key] = Storage(key, address, storages[key])
                else:
                    source = partial(_filled, fill, name, tensor) if fill else None
                    self.storages[key] = OnDemandStorage(key, address, tensor.storage_bytes, source)
            size = tensor.itemsize
            self._add_origin(name, self.storages[key], tensor.offset * size, tensor.span * size)

    def copy(self) -> "Memory":
        """Equal contents at the same addresses, with nothing written and no faults.

        What `resolve` gives is copied when it is first used, so run on the copy first.
        """
        duplicate = copy(self)
        duplicate.storages = {name: storage.copy() for name, storage in self.storages.items()}
        duplicate.origins = self.origins[:1] + [
            replace(origin, storage=duplicate.storages[origin.storage.name])
            for origin in self.origins[1:]
        ]
        duplicate.faults = []
        duplicate._resolve = partial(_resolve_copy, self._resolve) if self._resolve else None
        return duplicate

    def copy_from(self, result: "Memory") -> None:
        """Takes the contents of a copy that was run, and forgets its own faults."""
        for name in (self.written | result.written) & result.storages.keys():
            target, source = self.storages[name], result.storages[name]
            for start, stop in changed_ranges(target, source):
                target.bytes(start, stop)[:] = source.bytes(start, stop)
            target.is_written = True
        self.faults.clear()

    @property
    def written(self) -> set[str]:
        """The names of the storages that were written."""
        return {name for name, storage in self.storages.items() if storage.is_written}

    def read(self, name: str, offsets: Array | None = None) -> Array:
        """A copy of a tensor in its own shape, or of the elements at offsets from its first."""
        tensor, origin = self.tensors[name], self.origin(name)
        dtype = SIGNATURE_DTYPES[tensor.dtype]
        if offsets is not None:
            starts = np.asarray(offsets, np.int64) * dtype.itemsize + origin.start
            return origin.storage.read(starts, dtype)
        strides = [stride * dtype.itemsize for stride in tensor.strides]
        elements = origin.storage.view(origin.start, tensor.shape, strides, dtype)
        if elements is None:
            raise EmulationError(f"the tensor '{name}' is larger than its storage")
        return elements.copy()

    def origin(self, name: str) -> Origin:
        """That of an argument."""
        return next(origin for origin in self.origins if origin.name == name)

    def origin_at(self, address: int) -> Origin:
        """That of a pointer made from an integer: an argument, or what `resolve` finds."""
        around = [o for o in self.origins if 0 <= address - o.storage.address < o.storage.size]
        if around:
            return min(around, key=lambda o: not 0 <= address - o.address < o.span_bytes)
        if found := self._resolve and self._resolve(address):
            base, data = found
            name = f"{base:#x}"
            self.storages[name] = Storage(name, base, data)
            return self._add_origin(name, self.storages[name], 0, data.size)
        return self.origins[0]

    def load(
        self, origin: Origin, offsets: Array, dtype: DType, site: Site, mask: Array | None = None
    ) -> Array:
        """The elements at offsets in bytes from the origin. Those not read are poison."""
        valid = self.check("load", origin, offsets, dtype, site, mask)
        values = np.full(valid.shape, poison(dtype))
        values[valid] = origin.storage.read(_starts(origin, offsets, valid), dtype)
        return values

    def store(
        self, origin: Origin, offsets: Array, values: Array, site: Site, mask: Array | None = None
    ) -> None:
        valid = self.check("store", origin, offsets, values.dtype, site, mask)
        if valid.any():
            kept = np.broadcast_to(values, valid.shape)[valid]
            origin.storage.write(_starts(origin, offsets, valid), kept)

    def check(
        self,
        kind: Kind,
        origin: Origin,
        offsets: Array,
        dtype: DType,
        site: Site,
        mask: Array | None = None,
    ) -> Array:
        """Which lanes of the mask may be accessed. The rest of them are recorded as a fault."""
        offsets, mask = np.broadcast_arrays(offsets, True if mask is None else mask)
        size = dtype.itemsize
        inside = (offsets >= -origin.start) & (offsets <= origin.storage.size - origin.start - size)
        outside = mask & ~inside
        if count := int(np.count_nonzero(outside)):
            lane = tuple(map(int, np.unravel_index(np.argmax(outside), np.shape(outside))))
            offset = int(offsets[lane]) // (size if origin.name else 1)
            program = site.programs
            if np.ndim(program) == 2:
                program, lane = program[lane[0]], lane[1:]
            x, y, z = map(int, program)
            extent = origin.span_bytes // size
            self._record(
                Fault(kind, site.location, origin.name, (x, y, z), lane, offset, extent, count)
            )
        return np.asarray(mask & inside)

    def _record(self, fault: Fault) -> None:
        key = (fault.location, fault.argument, fault.kind)
        for position, known in enumerate(self.faults):
            if (known.location, known.argument, known.kind) == key:
                first = min(known, fault, key=lambda either: either.program[::-1])
                self.faults[position] = replace(first, count=known.count + fault.count)
                return
        self.faults.append(fault)

    def _add_origin(self, name: str, storage: Storage, start: int, span_bytes: int) -> Origin:
        self.origins.append(Origin(name, len(self.origins), storage, start, span_bytes))
        return self.origins[-1]


def _starts(origin: Origin, offsets: Array, valid: Array) -> Array:
    return np.broadcast_to(offsets, valid.shape)[valid].astype(np.int64) + origin.start


def _filled(fill: Fill, name: str, tensor: Tensor, start: int, stop: int) -> Array:
    dtype = SIGNATURE_DTYPES[tensor.dtype]
    first, last = start // dtype.itemsize, -(-stop // dtype.itemsize)
    elements = np.empty(last - first, dtype)
    elements[:] = np.asarray(fill(name, tensor, first, last)).astype(dtype)
    return elements.view(np.uint8)[: stop - start]


def _resolve_copy(resolve: Resolve, address: int) -> tuple[int, Array] | None:
    found = resolve(address)
    return (found[0], found[1].copy()) if found else None
