"""The cores of a launch: their memories, their way to GM, and how they wait for each other.

The runtime calls a program a block. A block of a mixed kernel has a cube and two vector cores, its
sub-blocks, which take turns. Blocks run one after another, unless one waits for a later one.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from tritonpipe.emulator.dtypes import Array
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.frames import Context, Frame, Step
from tritonpipe.emulator.hivm.views import Buffer, View
from tritonpipe.emulator.memory import Memory, Origin, Site
from tritonpipe.emulator.observer import Observer
from tritonpipe.emulator.registry import Compute
from tritonpipe.emulator.scheduler import Scheduler
from tritonpipe.model.location import Location


class Scope(Enum):
    """Who takes part in a flag. It is raised once every sender has set it."""

    OTHER_KIND = auto()
    """From a block's cube to its vector cores, or from all of those to the cube."""
    SIBLINGS = auto()
    """Among the vector cores of a block."""
    LAUNCH = auto()
    """Among all the launch's cores of one kind."""


@dataclass
class Run:
    """What the blocks of a launch share."""

    memory: Memory
    grid: tuple[int, ...]
    block_count: int
    chosen: set[int] | None
    """The positions of the programs to run, or None for all. The grid's last axis is fastest."""
    blocks: Sequence[int]
    """Those that are run."""
    deadline: float | None
    observer: Observer
    watch: Callable[[Step, Frame], None] | None
    usual_trips: float
    """A `while` loop that makes more is taken to wait for another program."""
    scheduler: Scheduler = field(default_factory=lambda: Scheduler(()))
    finished: int = 0
    progress: int = 0
    """Grows with each event that could end a wait."""
    arrivals: Counter[tuple[str, int, int]] = field(default_factory=Counter)
    """For each kind of core, flag and use of it, how many have set it for the whole launch."""

    def program_at(self, position: int) -> Array:
        return np.array(np.unravel_index(position, self.grid))

    def note_progress(self) -> None:
        self.progress += 1


class Block:
    def __init__(self, run: Run, index: int, turn: int) -> None:
        self.run = run
        self.index = index
        self.turn = turn
        """Its position among the blocks that are run. That is `index`, if all are."""
        self.cores: list[Core] = []
        self.scheduler = Scheduler(())


class Core(Context):
    """The context of one function of one block."""

    def __init__(self, block: Block, kind: str, sub_block: int, buffers: dict[str, Buffer]) -> None:
        super().__init__(block.run.deadline)
        self.watch = block.run.watch
        self.block, self.kind, self.sub_block = block, kind, sub_block
        self.buffers = buffers
        self.program = block.run.program_at(block.index)
        self.memory = block.run.memory
        self.atomic: Compute | None = None
        """How writes to GM are combined with what is there, since the last `set_atomic`."""
        self.visits: Counter[object] = Counter()
        """How often it has run each cast to several addresses."""
        self._sets: Counter[tuple[int, Scope]] = Counter()
        self._waits: Counter[int] = Counter()
        self._idle_trips = 0

    @property
    def siblings(self) -> list["Core"]:
        """The block's cores of its own kind, itself included."""
        return [core for core in self.block.cores if core.kind == self.kind]

    def read(self, view: View, location: Location | None) -> Array:
        """The elements of a view, which may be in place. Those outside a tensor are poison."""
        if not isinstance(origin := view.memory, Origin):
            return view.array
        if (elements := _in_storage(origin, view, write=False)) is not None:
            return elements
        return self.memory.load(origin, view.offsets(), view.dtype, Site(location, self.program))

    def write(
        self, view: View, values: Array, location: Location | None, combine: Compute | None = None
    ) -> None:
        origin = view.memory
        elements = (
            _in_storage(origin, view, write=True) if isinstance(origin, Origin) else view.array
        )
        if elements is not None and not (combine and _overlaps(view)):
            elements[...] = combine(elements, values) if combine else values
        elif combine:
            self._combine_each(view, values, location, combine)
        else:
            assert isinstance(origin, Origin)
            self.memory.store(origin, view.offsets(), values, Site(location, self.program))

    def _combine_each(
        self, view: View, values: Array, location: Location | None, combine: Compute
    ) -> None:
        origin, offsets = view.memory, view.offsets()
        if isinstance(origin, Origin):
            site = Site(location, self.program)
            valid = self.memory.check("atomic", origin, offsets, view.dtype, site)
            offsets, values = offsets[valid], values[valid]
        for offset, value in zip(offsets.ravel().tolist(), values.ravel(), strict=True):
            self.write(View(origin, offset, view.dtype, 0, (), ()), value, location, combine)

    def set_flag(self, flag: int, scope: Scope) -> None:
        self._sets[flag, scope] += 1
        if scope is Scope.LAUNCH:
            self.block.run.arrivals[self.kind, flag, self._sets[flag, scope]] += 1
        self.block.run.note_progress()

    def wait_flag(self, flag: int) -> None:
        self._waits[flag] += 1
        self.wait_until(lambda: self._raised(flag) >= self._waits[flag], f"flag {flag}")

    def _raised(self, flag: int) -> int:
        """How many times the flag has reached this core."""
        run, siblings = self.block.run, self.siblings
        others = [core for core in self.block.cores if core.kind != self.kind]
        for_launch = self._sets[flag, Scope.LAUNCH]
        while for_launch and run.arrivals[self.kind, flag, for_launch] < len(run.blocks) * len(
            siblings
        ):
            for_launch -= 1
        return (
            min((core._sets[flag, Scope.OTHER_KIND] for core in others), default=0)
            + min(core._sets[flag, Scope.SIBLINGS] for core in siblings)
            + for_launch
        )

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        """Lets the block's other cores run and, if that changes nothing, other blocks."""
        run, idle_rounds = self.block.run, 0
        while not condition():
            self.check_deadline()
            if idle_rounds > len(self.block.cores) + 2:
                x, y, z = self.program.tolist()
                raise EmulationError(f"program ({x}, {y}, {z}) waits for {what}, which never comes")
            before = run.progress
            self.block.scheduler.wait()
            if run.progress == before:
                run.scheduler.wait()
            idle_rounds = idle_rounds + 1 if run.progress == before else 0

    def wait(self) -> None:
        # A loop that polls may end at any time, so nobody who waits for it is stuck.
        self.block.run.note_progress()
        self.block.scheduler.wait()
        self.block.run.scheduler.wait()

    def note_trip(self, trips: int) -> None:
        """Past the usual trips, the others get as many turns again, anew whenever a block ends."""
        run, finished = self.block.run, self.block.run.finished
        if trips <= run.usual_trips:
            self._idle_trips = 0
            return
        self.wait()
        self._idle_trips = self._idle_trips + 1 if run.finished == finished else 0
        if self._idle_trips > run.usual_trips:
            x, y, z = self.program.tolist()
            raise EmulationError(
                f"program ({x}, {y}, {z}) is still in this loop after {trips:,} trips"
            )


def _in_storage(origin: Origin, view: View, *, write: bool) -> Array | None:
    """None if any element lies outside."""
    if min(view.shape, default=0) < 0:
        raise EmulationError(f"a block of '{origin.name}' has the shape {view.shape}")
    start = origin.start + view.start
    return origin.storage.view(start, view.shape, view.byte_strides, view.dtype, write=write)


def _overlaps(view: View) -> bool:
    """Whether two of its elements may lie in one place."""
    covered = 0
    for stride, size in sorted(zip(np.abs(view.strides).tolist(), view.shape, strict=True)):
        if size > 1 and stride <= covered:
            return True
        covered += stride * (size - 1)
    return False
