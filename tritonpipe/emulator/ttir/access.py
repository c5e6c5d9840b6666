"""Reads and writes memory through a tensor of pointers.

Pointers that form strided blocks inside their storage are copied a block at a time. All others go
lane by lane, and only those can be faults.
"""

from collections.abc import Callable, Iterator

import numpy as np

from tritonpipe.emulator.dtypes import I64, Array, DType, poison
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.memory import Kind, Origin, Site
from tritonpipe.emulator.observer import Access
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.storage import reach
from tritonpipe.emulator.ttir.footprints import Footprint
from tritonpipe.emulator.ttir.pointers import Pointer
from tritonpipe.emulator.values import compact, dense, with_batch_axis

Update = Callable[[Array, Array, Array], Array]
"""Takes the distinct elements, each lane's index among them, and the mask of those lanes. Changes
the elements in place, and returns what each lane found."""


class Accessor:
    """The accesses of one operation. A mask of None means every lane."""

    def __init__(self, op: Op, shape: tuple[int, ...], dtype: DType) -> None:
        if dtype.hasobject:
            raise op.unsupported(f"through {op.operands[0].text}")
        self.shape, self.dtype = shape, dtype
        self._operation, self._location = op.operation, op.location

    def load(
        self, frame: Frame, pointer: Pointer, mask: Array | None = None, other: Array | None = None
    ) -> Array:
        """Lanes that are masked off give `other`, or else 0."""
        other = np.zeros((), self.dtype) if other is None else other
        box, ragged = self._box(mask)
        if (blocks := self._blocks(frame, pointer, box)) is None:
            values = self._load_lanes(frame, pointer, mask, other)
        else:
            frame.context.reading(blocks)
            values = blocks.read()
            if box != self.shape:
                values = self._padded(values, box, other)
            elif ragged is not None:
                values = np.where(ragged, values, other)
        self._observe("load", frame, pointer, mask, values)
        return compact(values)

    def store(
        self, frame: Frame, pointer: Pointer, values: Array, mask: Array | None = None
    ) -> None:
        self._observe("store", frame, pointer, mask, values)
        box, ragged = self._box(mask)
        if ragged is None and (blocks := self._blocks(frame, pointer, box)):
            outer = box[: len(box) - len(blocks.shape)]
            starts = np.broadcast_to(blocks.starts, (len(frame.programs), *outer))
            blocks = blocks._replace(starts=starts)
            frame.context.writing(blocks, "store")
            blocks.write(with_batch_axis(values, len(box))[(slice(None), *map(slice, box))])
            return
        for lanes, valid in self._lanes("store", frame, pointer, mask):
            frame.context.writing(lanes, "store")
            lanes.write(np.broadcast_to(values, valid.shape)[valid])

    def update(
        self,
        frame: Frame,
        pointer: Pointer,
        operand: Array,
        mask: Array | None,
        apply: Update,
        kind: str,
        *,
        is_read: bool,
    ) -> Array:
        """An atomic. `is_read` tells whether the kernel uses what it found."""
        self._observe("atomic", frame, pointer, mask, operand)
        found = self._unread(frame, mask, np.zeros((), self.dtype))
        for lanes, valid in self._lanes("atomic", frame, pointer, mask):
            frame.context.writing(lanes, kind)
            if is_read:
                frame.context.reading(lanes)
            starts, indices = np.unique(lanes.starts, return_inverse=True)
            elements = lanes.storage.read(starts, self.dtype)
            found[valid] = apply(elements, indices, valid)
            lanes.storage.write(starts, elements)
        return compact(found)

    def _box(self, mask: Array | None) -> tuple[tuple[int, ...], Array | None]:
        """A mask as the sizes of the corner that it keeps, or else the whole shape and the mask."""
        if mask is None or mask.all():
            return self.shape, None
        whole = dense(mask, self.shape)
        rank, first = len(self.shape), whole[0]
        if not first.item(0):
            return self.shape, mask
        edges = (
            first[(0,) * axis + (slice(None),) + (0,) * (rank - axis - 1)] for axis in range(rank)
        )
        box = tuple(int(np.count_nonzero(edge)) for edge in edges)
        inside = whole[(slice(None), *map(slice, box))]
        is_box = np.count_nonzero(whole) == inside.size and inside.all()
        return (box, None) if is_box else (self.shape, mask)

    def _padded(self, values: Array, box: tuple[int, ...], other: Array) -> Array:
        programs = max(len(values), len(with_batch_axis(other, len(box))))
        whole = np.empty((programs, *self.shape), self.dtype)
        whole[...] = other
        whole[(slice(None), *map(slice, box))] = values
        return whole

    def _blocks(self, frame: Frame, pointer: Pointer, box: tuple[int, ...]) -> Footprint | None:
        """The corner `box` of the pointers, if all of it lies in one storage."""
        if pointer.origin.ndim:
            return None
        origin: Origin = frame.context.memory.origins[pointer.origin]
        rank, scale = len(box), pointer.scale
        steps = [term.steps(rank) for term in pointer.terms]
        inner = min(map(len, steps), default=rank)
        strides = [scale * sum(step[axis] for step in steps) for axis in reversed(range(inner))]
        corner = (slice(None), *map(slice, box[: rank - inner]), *(0,) * inner)
        total = np.zeros((1,) * (rank - inner + 1), I64)
        for term in pointer.terms:
            total = total + with_batch_axis(term.values, rank)[corner]
        starts, shape = total * scale + origin.start, box[rank - inner :]
        low, high = reach(shape, strides)
        if starts.min() < -low or starts.max() > origin.storage.size - high - self.dtype.itemsize:
            return None
        return Footprint(origin.storage, self.dtype, starts, frame.programs, shape, strides)

    def _load_lanes(
        self, frame: Frame, pointer: Pointer, mask: Array | None, other: Array
    ) -> Array:
        values = self._unread(frame, mask, other)
        for lanes, valid in self._lanes("load", frame, pointer, mask):
            frame.context.reading(lanes)
            values[valid] = lanes.read()
        return values

    def _unread(self, frame: Frame, mask: Array | None, other: Array) -> Array:
        values = np.full((len(frame.programs), *self.shape), poison(self.dtype))
        if mask is not None:
            np.copyto(values, other, where=~mask)
        return values

    def _lanes(
        self, kind: Kind, frame: Frame, pointer: Pointer, mask: Array | None
    ) -> Iterator[tuple[Footprint, Array]]:
        """For each origin, the lanes that may be accessed. The others are recorded as faults."""
        site = Site(self._location, frame.programs)
        for origin, offsets, asked in self._by_origin(frame, pointer, mask):
            valid = frame.context.memory.check(kind, origin, offsets, self.dtype, site, asked)
            if valid.any():
                programs = frame.programs
                if len(programs) > 1:
                    counts = np.count_nonzero(valid.reshape(len(valid), -1), axis=1)
                    programs = np.repeat(programs, counts, axis=0)
                starts = offsets[valid] + origin.start
                yield Footprint(origin.storage, self.dtype, starts, programs), valid

    def _by_origin(
        self, frame: Frame, pointer: Pointer, mask: Array | None
    ) -> Iterator[tuple[Origin, Array, Array]]:
        memory, shape = frame.context.memory, (len(frame.programs), *self.shape)
        asked = np.broadcast_to(True if mask is None else mask, shape)
        offsets, origins = np.broadcast_to(pointer.offsets(), shape), pointer.origin
        if not origins.all() and (unresolved := asked & (origins == 0)).any():
            # An integer that pointed nowhere may have been moved into an allocation since.
            found = Pointer.at(offsets[unresolved], memory)
            offsets, origins = offsets.copy(), np.broadcast_to(origins, shape).copy()
            offsets[unresolved], origins[unresolved] = found.offsets(), found.origin
        if not origins.ndim:
            yield memory.origins[origins], offsets, asked
            return
        for index in np.unique(origins):
            yield memory.origins[index], offsets, asked & (origins == index)

    def _observe(
        self, kind: Kind, frame: Frame, pointer: Pointer, mask: Array | None, values: Array
    ) -> None:
        if callback := frame.context.observer.access:
            for origin, offsets, asked in self._by_origin(frame, pointer, mask):
                where = kind, self._operation, self._location, frame.programs, origin.name
                elements, seen = (
                    offsets // self.dtype.itemsize,
                    np.broadcast_to(values, asked.shape),
                )
                frame.context.emit(callback, Access(*where, elements, asked, seen), asked.size)
