"""Runs programs in step, on the condition that the result is that of running them in turn.

A batch logs what it reads and overwrites. If one of its programs turns out to touch what another
wrote, or to wait for another, all is undone. Observers see only the batches that were kept.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from tritonpipe.emulator.dtypes import Array
from tritonpipe.emulator.frames import Context
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.observer import Observer
from tritonpipe.emulator.scheduler import Scheduler
from tritonpipe.emulator.storage import Storage
from tritonpipe.emulator.ttir.footprints import Footprint, overlap

_LARGEST_LOG = 1 << 26
"""In elements. A batch that would log more runs in turn, which needs no log."""
_ENTRY_SIZE = 256


class NotIndependent(Exception):
    """These programs must run one at a time."""


class UnloggedRead(Exception):
    """A storage is written whose reads were not logged. The batch must start again."""


class Run(Context):
    """A launch whose programs run one at a time."""

    def __init__(
        self, memory: Memory, grid: tuple[int, ...], observer: Observer, deadline: float | None
    ) -> None:
        super().__init__(deadline)
        self.memory, self.grid, self.observer = memory, grid, observer
        self.scheduler = Scheduler(())

    def wait(self) -> None:
        self.scheduler.wait()

    def note_trip(self, trips: int) -> None:
        if self.observer.trip:
            self.observer.trip(trips)

    def reading(self, footprint: Footprint) -> None:
        """Called for each load."""

    def writing(self, footprint: Footprint, kind: str) -> None:
        """Called before each write. Writes of one `kind` commute, unless it is `store`."""

    def emit(self, callback: Callable[[Any], object], event: Any, size: int = 0) -> None:
        callback(event)


class Batch(Run):
    def __init__(self, run: Run, watched: set[Storage]) -> None:
        super().__init__(run.memory, run.grid, run.observer, run.deadline)
        self.watch = run.watch
        self._watched = watched
        """The storages that the launch is known to write. Only their reads are logged."""
        self._unlogged: set[Storage] = set()
        self._reads: dict[Storage, list[Footprint]] = defaultdict(list)
        self._writes: dict[Storage, list[tuple[Footprint, str, Array]]] = defaultdict(list)
        self._events: list[tuple[Callable[[Any], object], Any]] = []
        self._size = 0
        self._faults, self._written = list(run.memory.faults), run.memory.written

    def wait(self) -> None:
        raise NotIndependent

    def reading(self, footprint: Footprint) -> None:
        if footprint.storage in self._watched:
            self._reads[footprint.storage].append(footprint)
            self._grow(footprint.starts.size)
        else:
            self._unlogged.add(footprint.storage)

    def writing(self, footprint: Footprint, kind: str) -> None:
        self._watched.add(footprint.storage)
        if footprint.storage in self._unlogged:
            raise UnloggedRead
        before = footprint.read()
        self._writes[footprint.storage].append((footprint, kind, before))
        self._grow(before.size)

    def emit(self, callback: Callable[[Any], object], event: Any, size: int = 0) -> None:
        self._events.append((callback, event))
        self._grow(size)

    def is_independent(self) -> bool:
        for storage, writes in self._writes.items():
            footprints, kinds, _ = zip(*writes, strict=True)
            # Within one operation, the programs do write in their order.
            commute = len(writes) == 1 or (len(set(kinds)) == 1 and kinds[0] != "store")
            reads = self._reads[storage]
            if (reads or not commute) and overlap(footprints, reads, may_share=commute):
                return False
        return True

    def keep(self) -> None:
        for callback, event in self._events:
            callback(event)

    def undo(self) -> None:
        for storage, writes in self._writes.items():
            for footprint, _, before in reversed(writes):
                footprint.write(before)
            storage.is_written = storage.name in self._written
        self.memory.faults[:] = self._faults

    def _grow(self, size: int) -> None:
        self._size += size + _ENTRY_SIZE
        if self._size > _LARGEST_LOG:
            raise NotIndependent
