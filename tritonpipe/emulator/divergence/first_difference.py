"""Finds the first line at which the values of ttir and of HIVM differ, in one program.

What is lowered from an operation keeps its location. So an operation of ttir agrees if its values
are among those that HIVM writes at the same location.
"""

from collections import defaultdict
from contextlib import suppress

import numpy as np

from tritonpipe.emulator.divergence.variants import Replay, Variant
from tritonpipe.emulator.dtypes import F64, Array, is_float
from tritonpipe.emulator.errors import EmulationError, Program
from tritonpipe.emulator.frames import Frame, Step
from tritonpipe.emulator.hivm import HivmKernel
from tritonpipe.emulator.hivm.views import Buffer, View
from tritonpipe.emulator.observer import Observer, Result
from tritonpipe.ir import Node, Operation, ValueFlow, backward_slice, user_location
from tritonpipe.ir.ascend import effects, provenance
from tritonpipe.model.location import Location

_MAX_ELEMENTS = 1 << 25
"""A longer trace is not kept, and the store's own line is reported."""

_PLACED_AT_OPERAND = ("math.floor", "math.ceil")
"""The compiler gives the cast that these become the location of their operand."""

Place = tuple[Location, ...]


class _TooLong(EmulationError):
    pass


class _Trace:
    """The values that each operation made, trip by trip."""

    def __init__(self) -> None:
        self.values: dict[object, list[Array]] = defaultdict(list)
        self.times: dict[object, list[int]] = defaultdict(list)
        self._size = 0

    def add(self, key: object, values: Array) -> None:
        if not np.size(values):
            return
        self.values[key].append(np.array(values, F64).ravel())
        self.times[key].append(self._size)
        self._size += np.size(values) + 16
        if self._size > _MAX_ELEMENTS:
            raise _TooLong("the trace is too long")


def first_differing_line(
    replay: Replay, hivm: HivmKernel, store: Operation, program: Program
) -> Location | None:
    """None if all that the store uses agrees, or if the program cannot be run alone."""
    with suppress(EmulationError):
        expected, with_garbage = (
            _ttir_trace(replay, program, Variant(undefined=sign)) for sign in (0, 1)
        )
        made = _hivm_trace(replay, hivm, program)
        first_wrong: dict[Node, int] = {}

        def may_be_wrong(node: Node) -> bool:
            if node.kind != node.op.name or not (candidates := _lowered(node, made)):
                return True
            if node.value not in expected.values:
                return node.type.is_pointer or len(node.op.regions) > 0
            trip = _first_wrong_trip(node, expected, with_garbage, candidates)
            if trip is not None:
                first_wrong[node] = expected.times[node.value][trip]
            return trip is not None

        flow = replay.ttir.module.analysis(ValueFlow)
        backward_slice([flow[value] for value in store.operands], may_be_wrong)
        if first_wrong:
            return user_location(min(first_wrong, key=first_wrong.__getitem__).op)
    return None


def _lowered(node: Node, made: dict[Place, list[Array]]) -> list[Array]:
    own = made.get(provenance(node.op), [])
    if not own and node.kind in _PLACED_AT_OPERAND:
        return made.get(provenance(node.inputs[0].op), [])[-1:]
    return own


def _ttir_trace(replay: Replay, program: Program, variant: Variant) -> _Trace:
    trace = _Trace()

    def record(event: Result) -> None:
        if event.operation.name.startswith("scf."):
            return
        for result, values in zip(event.operation.results, event.values, strict=True):
            if values is not None and "!tt.ptr" not in str(result.type):
                trace.add(result, values)

    replay.run(variant, [program], Observer(result=record))
    return trace


def _hivm_trace(replay: Replay, hivm: HivmKernel, program: Program) -> dict[Place, list[Array]]:
    """For each place, all that each of its operations wrote."""
    trace, outputs = _Trace(), {}

    def record(step: Step, frame: Frame) -> None:
        if id(step) not in outputs:
            outputs[id(step)] = provenance(step.operation), _output_slots(step)
        place, slots = outputs[id(step)]
        for slot in slots:
            value = frame.values[slot]
            if not isinstance(value, View):
                trace.add((place, id(step), slot), value)
            elif isinstance(value.memory, Buffer):
                trace.add((place, id(step), slot), value.read())

    memory, deadline = replay.before.copy(), replay.deadline
    hivm.run(
        replay.launch, replay.signature, memory, programs=[program], deadline=deadline, watch=record
    )
    by_place = defaultdict(list)
    for key, trips in trace.values.items():
        assert isinstance(key, tuple)
        by_place[key[0]].append(np.concatenate(trips))
    return by_place


def _output_slots(step: Step) -> list[int]:
    """Scalar integers are left out, since most are the compiler's own indices."""
    if step.name == "memref.store":
        return step.operands[:1]
    if step.name.startswith("hivm.hir.") and not step.results:
        operands = list(step.operation.operands)
        return [step.operands[operands.index(value)] for value in effects(step.operation)[1]]
    results = zip(step.results, step.types, strict=True)
    is_computed = step.name.startswith(("arith.", "math.")) and step.name != "arith.constant"
    return [
        slot for slot, type in results if is_computed and not type.rank and is_float(type.dtype)
    ]


def _first_wrong_trip(
    node: Node, expected: _Trace, with_garbage: _Trace, made: list[Array]
) -> int | None:
    trips, others = expected.values[node.value], with_garbage.values[node.value]
    values = np.concatenate(trips)
    is_defined = np.ones(len(values), bool)
    if len(others) == len(trips):
        is_defined = _near(np.concatenate(others), values, 0)
    finite = np.abs(values[np.isfinite(values)])
    precision = {"f32": 1e-4, "f16": 4e-3, "bf16": 3e-2}.get(node.type.element, 0)
    room = precision * (np.abs(values) + (finite.mean() if finite.size else 0))
    if peers := [written for written in made if len(written) == len(values)]:
        agreements = [_near(written, values, room) for written in peers]
        order = np.argsort(values)
        if any(_near(np.sort(written), values[order], room[order]).all() for written in peers):
            return None
        agrees = max(agreements, key=np.count_nonzero)
    else:
        agrees = _among(values, np.concatenate(made), room)
    wrong = np.flatnonzero(is_defined & ~agrees)
    return int(wrong[0]) // len(trips[0]) if wrong.size else None


def _near(got: Array, expected: Array, room: Array) -> Array:
    is_close = (np.abs(got - expected) <= room) & np.isfinite(expected)
    return is_close | (got == expected) | (np.isnan(got) & np.isnan(expected))


def _among(values: Array, pool: Array, room: Array) -> Array:
    """For where HIVM has cut an operation into tiles, or does more or less of it than ttir."""
    pool = np.unique(pool)
    above = np.minimum(np.searchsorted(pool, values), len(pool) - 1)
    return _near(pool[above], values, room) | _near(pool[above - 1], values, room)
