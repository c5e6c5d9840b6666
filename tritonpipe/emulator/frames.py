"""Runs prepared regions. Nothing here asks the MLIR bindings."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import Array
from tritonpipe.emulator.errors import EmulationError, TimedOut
from tritonpipe.emulator.registry import Compute
from tritonpipe.emulator.values import Type, merge, take, uniform
from tritonpipe.ir import Operation
from tritonpipe.model.location import Location

Slots = Sequence[tuple[int, int]]
"""Positions in `Frame.values`, each with the rank of its type."""


class Context:
    """What the frames of a launch share. An emulator adds its own state in a subclass."""

    def __init__(self, deadline: float | None = None) -> None:
        self.deadline = float("inf") if deadline is None else deadline
        self.watch: Callable[[Step, Frame], None] | None = None
        """Called after each operation."""

    def check_deadline(self) -> None:
        if time.monotonic() > self.deadline:
            raise TimedOut

    def wait(self) -> None:
        """Called by a loop that seems to wait for another program."""

    def note_trip(self, trips: int) -> None:
        """Called after each trip of a `while` loop, with how many it has made."""


class Frame:
    """One call of a function, by one program or by a batch that runs in step."""

    __slots__ = ("context", "programs", "values")

    def __init__(self, context: Any, programs: Array, size: int = 0) -> None:
        self.context = context
        self.programs = programs
        """A row of three ids for each program."""
        self.values: list[Any] = [None] * size

    def subset(self, positions: Array, slots: Slots) -> "Frame":
        """A frame for some of the programs, with the values in `slots`."""
        part = Frame(self.context, self.programs[positions], len(self.values))
        for slot, rank in slots:
            if (value := self.values[slot]) is not None:
                part.values[slot] = take(value, rank, positions)
        return part


@dataclass(slots=True)
class Step:
    """A prepared operation."""

    run: Callable[[Frame, list[Any]], None]
    name: str
    location: Location | None
    results: list[int]
    types: list[Type]
    operands: list[int]
    operand_types: list[Type]
    operation: Operation
    """For observers to tell operations apart."""


@dataclass(slots=True)
class Block:
    arguments: list[int]
    steps: list[Step] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    """The operands of its terminator."""
    branch: Compute | None = None
    successors: list[int] = field(default_factory=list)
    location: Location | None = None

    def __call__(self, frame: Frame, arguments: Iterable[Any] = ()) -> list[Any]:
        values, watch = frame.values, frame.context.watch
        for slot, argument in zip(self.arguments, arguments, strict=False):
            values[slot] = argument
        try:
            for step in self.steps:
                step.run(frame, values)
                if watch:
                    watch(step, frame)
        except EmulationError as error:
            error.location = error.location or step.location
            raise
        return [values[slot] for slot in self.outputs]


@dataclass(slots=True)
class Region:
    """Calling it gives the operands of the terminator that it ends at."""

    blocks: list[Block]
    arguments: list[Type]
    results: list[Type]
    captured: Slots
    """The values from outside that it uses."""
    defined: Slots
    """The values that its own blocks define."""

    def __call__(self, frame: Frame, arguments: Iterable[Any] = ()) -> list[Any]:
        if len(self.blocks) == 1:
            return self.blocks[0](frame, arguments)
        return self._follow_branches(frame, arguments) if self.blocks else []

    def _follow_branches(self, frame: Frame, arguments: Iterable[Any]) -> list[Any]:
        """Programs that take different branches go on in separate batches."""
        pending = [(np.arange(len(frame.programs)), frame, self.blocks[0], arguments)]
        finished = []
        while pending:
            positions, frame, block, arguments = pending.pop()
            outputs = block(frame, arguments)
            if block.branch is None:
                finished.append((positions, outputs))
                continue
            if time.monotonic() > frame.context.deadline:
                raise TimedOut(location=block.location)
            choices, passed = block.branch(*outputs)
            agreed = uniform(choices)
            for choice in np.unique(choices)[::-1] if agreed is None else [agreed]:
                part, members = frame, positions
                if agreed is None:
                    chosen = np.flatnonzero(choices == choice)
                    part = frame.subset(chosen, [*self.captured, *self.defined])
                    members = positions[chosen]
                operands = [part.values[block.outputs[at]] for at in passed[choice]]
                pending.append((members, part, self.blocks[block.successors[choice]], operands))
        return finished[0][1] if len(finished) == 1 else merge(finished, self.results)


@dataclass(slots=True)
class Function:
    name: str
    body: Region
    size: int
    """How many values it defines."""

    def __call__(self, context: Context, programs: Array, arguments: Iterable[Any]) -> list[Any]:
        """Run it under `np.errstate(all="ignore")`: kernels overflow and divide by zero."""
        return self.body(Frame(context, programs, self.size), arguments)
