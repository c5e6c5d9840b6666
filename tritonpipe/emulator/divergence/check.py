"""The comparison from start to end."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tritonpipe.emulator.divergence.first_difference import first_differing_line
from tritonpipe.emulator.divergence.mismatches import Mismatches, find_mismatches
from tritonpipe.emulator.divergence.random_numbers import with_ascend_random
from tritonpipe.emulator.divergence.tolerance import drop_explained
from tritonpipe.emulator.divergence.variants import Replay
from tritonpipe.emulator.dtypes import to_python
from tritonpipe.emulator.errors import EmulationError, NotEmulated, Program, TimedOut
from tritonpipe.emulator.hivm import HivmKernel
from tritonpipe.emulator.memory import Fault, Memory
from tritonpipe.emulator.observer import Observer
from tritonpipe.emulator.ttir import TtirKernel
from tritonpipe.ir import Module
from tritonpipe.model.launch import Launch, Tensor
from tritonpipe.model.location import Location

_SPARE_TRIPS = 256
"""Rounding, or another order of programs, can keep a loop going for longer than in ttir."""


class HivmTimedOut(TimedOut):
    """The ttir had ended in time."""


@dataclass(frozen=True)
class Difference:
    """The wrong elements of one argument, described by the first."""

    argument: str
    offset: int
    """From the tensor's first element."""
    index: tuple[int, ...] | None
    """None if it is not one of the tensor's own elements, or was written as another type."""
    expected: int | float
    """What ttir gives."""
    got: int | float
    count: int
    total: int
    """How many elements the tensor has."""
    program: Program | None
    """The one that writes it in ttir. None if only HIVM writes it."""
    store: Location | None
    location: Location | None
    """The first line on the way to that store whose values differ, or else the store."""


@dataclass(frozen=True)
class Comparison:
    faults: list[Fault]
    """ttir's accesses outside a tensor. HIVM's are in the memory that it ran on."""
    differences: list[Difference] = field(default_factory=list)
    undefined: dict[str, int] = field(default_factory=dict)
    """By argument, the elements that differ, but to which the kernel gives no one right value."""
    not_emulated: NotEmulated | None = None
    """What HIVM has that is missing. Nothing was compared, and the memory has ttir's result."""
    failure: EmulationError | None = None
    """Why HIVM stopped where ttir did not, such as a deadlock. The memory has ttir's result."""


def cross_check(
    ttir: TtirKernel | Module,
    hivm: HivmKernel | Module,
    launch: Launch,
    signature: Mapping[str, Any],
    memory: Memory,
    *,
    deadline: float | None = None,
    observer: Observer | None = None,
) -> Comparison:
    """Runs ttir on a copy of `memory`, and HIVM on `memory` itself. A module is prepared once.

    ttir's errors are raised, and so is `TimedOut`. The observer gets ttir's events and
    HIVM's progress. Judging a difference reruns ttir, each time with as long as the launch had.
    """
    reference = ttir.analysis(TtirKernel) if isinstance(ttir, Module) else ttir
    hivm_module = hivm if isinstance(hivm, Module) else hivm.module
    reference = with_ascend_random(reference.module, hivm_module) or reference
    seconds = None if deadline is None else deadline - time.monotonic()
    observer, expected = observer or Observer(), memory.copy()
    most_trips = 0

    def note_trip(trips: int) -> None:
        nonlocal most_trips
        most_trips = max(most_trips, trips)

    events = replace(observer, progress=None, trip=note_trip)
    reference.run(launch, signature, expected, deadline=deadline, observer=events)
    for name in expected.storages.keys() - memory.storages.keys():
        memory.origin_at(expected.storages[name].address)
    before = memory.copy()
    try:
        compiled = hivm.analysis(HivmKernel) if isinstance(hivm, Module) else hivm
        compiled.run(
            launch,
            signature,
            memory,
            deadline=deadline,
            observer=Observer(progress=observer.progress),
            usual_trips=2 * most_trips + _SPARE_TRIPS,
        )
    except TimedOut as error:
        raise HivmTimedOut(location=error.location) from None
    except EmulationError as error:
        memory.copy_from(expected)
        if isinstance(error, NotEmulated):
            return Comparison(expected.faults, not_emulated=error)
        return Comparison(expected.faults, failure=error)
    replay = Replay(reference, launch, signature, before, seconds)
    with np.errstate(all="ignore"):
        groups = find_mismatches(replay, expected, memory)
        undefined = drop_explained(replay, groups)
        differences = _differences(replay, compiled, groups)
    return Comparison(expected.faults, differences, undefined)


def _differences(replay: Replay, hivm: HivmKernel, groups: list[Mismatches]) -> list[Difference]:
    by_argument: dict[str, list[Mismatches]] = {}
    for group in filter(len, groups):
        by_argument.setdefault(group.origin.name, []).append(group)
    return [_difference(replay, hivm, own) for own in by_argument.values()]


def _difference(replay: Replay, hivm: HivmKernel, groups: list[Mismatches]) -> Difference:
    first = min(groups, key=lambda group: int(group.starts[0]))
    origin, size = first.origin, first.dtype.itemsize
    offset = (int(first.starts[0]) - origin.start) // size
    tensor = replay.before.tensors.get(origin.name)
    is_own_type = tensor is not None and tensor.itemsize == size
    program = store = location = None
    if first.writer is not None:
        x, y, z = first.programs[0].tolist()
        program, store = (x, y, z), first.writer.location
        location = first_differing_line(replay, hivm, first.writer.operation, program)
    return Difference(
        argument=origin.name,
        offset=offset,
        index=_index(tensor, offset) if tensor and is_own_type else None,
        expected=to_python(first.expected[0]),
        got=to_python(first.got[0]),
        count=sum(map(len, groups)),
        total=int(np.prod(tensor.shape)) if tensor and is_own_type else origin.span_bytes // size,
        program=program,
        store=store,
        location=location or store,
    )


def _index(tensor: Tensor, offset: int) -> tuple[int, ...] | None:
    index = [0] * len(tensor.shape)
    for axis in sorted(range(len(index)), key=lambda axis: -tensor.strides[axis]):
        if tensor.strides[axis] and offset > 0:
            index[axis] = min(offset // tensor.strides[axis], tensor.shape[axis] - 1)
            offset -= index[axis] * tensor.strides[axis]
    return None if offset else tuple(index)
