"""The `scf` dialect. Where the programs of a batch diverge, each group runs on its own."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import Array, unsigned
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.frames import Frame, Region, Slots
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.values import Type, merge, take, uniform
from tritonpipe.ir.operations import polls

ops = Registry()
ops.terminator("scf.yield", "scf.condition")

_TRIPS_BEFORE_WAIT = 8
"""A loop that polls memory lets other programs run after this many trips."""
_TRIPS_BEFORE_UNEXPECTED_WAIT = 1 << 14


def _results(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _take_all(values: Sequence[Any], types: Sequence[Type], positions: Array) -> list[Any]:
    return [take(value, type.rank, positions) for value, type in zip(values, types, strict=True)]


@ops.framed("scf.if")
def if_(op: Op) -> Compute:
    then, otherwise = op.regions
    types = op.results

    def run(frame: Frame, condition: Array) -> Any:
        if (agreed := uniform(condition)) is not None:
            return _results((then if agreed else otherwise)(frame))
        arms = (np.flatnonzero(condition), then), (np.flatnonzero(~condition), otherwise)
        parts = [(chosen, arm(frame.subset(chosen, arm.captured))) for chosen, arm in arms]
        return _results(merge(parts, types))

    return run


@ops.framed("scf.execute_region")
def execute_region(op: Op) -> Compute:
    (body,) = op.regions
    return lambda frame: _results(body(frame))


class _Loop:
    """The programs that are still in a loop, and the results of those that have left it."""

    def __init__(self, frame: Frame, captured: Slots, types: Sequence[Type]) -> None:
        self.frame = frame
        self._captured, self._types = captured, types
        self._positions = np.arange(len(frame.programs))
        self._finished: list[tuple[Array, Sequence[Any]]] = []

    def keep(self, condition: Array, carried: Sequence[Any]) -> list[Any]:
        """Goes on with the programs whose condition holds, and returns their values."""
        staying, leaving = np.flatnonzero(condition), np.flatnonzero(~condition)
        self._finished.append((self._positions[leaving], _take_all(carried, self._types, leaving)))
        self._positions = self._positions[staying]
        self.frame = self.frame.subset(staying, self._captured)
        return _take_all(carried, self._types, staying)

    def results(self, carried: Sequence[Any]) -> Any:
        if self._finished:
            carried = merge([*self._finished, (self._positions, carried)], self._types)
        return _results(carried)


@ops.framed("scf.for")
def for_(op: Op) -> Compute:
    (body,) = op.regions
    types, dtype, is_unsigned = op.results, op.operands[0].dtype, op.get("unsignedCmp", False)

    def run(frame: Frame, start: Array, stop: Array, step: Array, *carried: Any) -> Any:
        low, high = (unsigned(start), unsigned(stop)) if is_unsigned else (start, stop)
        trips = _trips(low, high, step)
        if trips.ndim:
            return _uneven_for(frame, body, types, start, step, trips, carried)
        index, values = start.astype(dtype), list(carried)
        for _ in range(trips):
            frame.context.check_deadline()
            values = body(frame, (index, *values))
            index = index + step
        return _results(values)

    return run


def _trips(start: Array, stop: Array, step: Array) -> Array:
    """A scalar, if all the programs make equally many."""
    runs = start < stop
    if (runs & (step <= 0)).any():
        raise EmulationError("this loop never ends, because its step is not positive")
    trips = ((stop.astype(np.int64) - start.astype(np.int64) - 1) // step + 1) * runs
    agreed = uniform(trips)
    return trips if agreed is None else agreed


def _uneven_for(
    frame: Frame,
    body: Region,
    types: Sequence[Type],
    index: Array,
    step: Array,
    trips: Array,
    carried: Sequence[Any],
) -> Any:
    loop, done = _Loop(frame, body.captured, types), 0
    for limit in np.unique(trips).tolist():
        if not (stays := trips >= limit).all():
            carried, staying = loop.keep(stays, carried), np.flatnonzero(stays)
            index, step, trips = take(index, 0, staying), take(step, 0, staying), trips[staying]
        for _ in range(limit - done):
            frame.context.check_deadline()
            carried = body(loop.frame, (index, *carried))
            index = index + step
        done = limit
    return loop.results(carried)


@ops.framed("scf.while")
def while_(op: Op) -> Compute:
    before, after = op.regions
    types, captured = op.results, [*before.captured, *after.captured]
    may_wait = any(map(polls, op.reachable()))
    wait_every = _TRIPS_BEFORE_WAIT if may_wait else _TRIPS_BEFORE_UNEXPECTED_WAIT

    def run(frame: Frame, *initial: Any) -> Any:
        loop, carried = _Loop(frame, captured, types), list(initial)
        for trip in count(1):
            condition, *carried = before(loop.frame, carried)
            if (agreed := uniform(condition)) is None:
                carried = loop.keep(condition, carried)
            elif not agreed:
                break
            carried = after(loop.frame, carried)
            frame.context.check_deadline()
            frame.context.note_trip(trip)
            if trip % wait_every == 0:
                frame.context.wait()
        return loop.results(carried)

    return run
