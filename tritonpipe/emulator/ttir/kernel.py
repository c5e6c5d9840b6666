"""Runs the programs of a launch."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tritonpipe.emulator.dialects import UPSTREAM
from tritonpipe.emulator.dtypes import I32, Array
from tritonpipe.emulator.errors import EmulationError, TimedOut
from tritonpipe.emulator.frames import Frame, Step
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.observer import Observer, Result
from tritonpipe.emulator.prepare import Functions, read_type
from tritonpipe.emulator.registry import Registry
from tritonpipe.emulator.scheduler import Scheduler
from tritonpipe.emulator.storage import Storage
from tritonpipe.emulator.ttir import (
    ascend,
    atomics,
    dots,
    elementwise,
    libdevice,
    loads,
    reductions,
    shapes,
    windows,
)
from tritonpipe.emulator.ttir.arguments import bind
from tritonpipe.emulator.ttir.batch import Batch, NotIndependent, Run, UnloggedRead
from tritonpipe.emulator.ttir.pointers import Pointer, Window
from tritonpipe.emulator.values import Type
from tritonpipe.ir import Module, attribute, user_location
from tritonpipe.model.launch import Launch, three_axes

_DIALECTS = (ascend, atomics, dots, elementwise, libdevice, loads, reductions, shapes, windows)
TTIR = Registry(UPSTREAM, *(module.ops for module in _DIALECTS))

_BATCH_ELEMENTS = 1 << 17
"""The largest tensor of a batch has about this many elements, so that it stays in the cache."""
_MAX_PROGRAMS = 4096


class TtirKernel:
    """A kernel that is ready to run. Making one raises `NotEmulated` for what it cannot run."""

    def __init__(self, module: Module, ops: Registry = TTIR) -> None:
        functions = Functions(module, ops)
        public = [
            name
            for name, op in functions.operations.items()
            if getattr(attribute(op, "sym_visibility"), "value", "public") == "public"
        ]
        if len(public) != 1:
            raise EmulationError(f"the module has {len(public)} kernels, not one")
        self.module, self.ops = module, ops
        self._function = functions[public[0]]
        self._location = user_location(functions.operations[public[0]])
        types = {result.type for op in module.walk() for result in op.results}
        largest = max((math.prod(read_type(type).shape) for type in types), default=1)
        self.batch_size = min(max(_BATCH_ELEMENTS // largest, 1), _MAX_PROGRAMS)
        """How many programs are tried together. No result depends on it, but for the rounding of
        floats that several atomics add to one place."""

    def run(
        self,
        launch: Launch,
        signature: Mapping[str, Any],
        memory: Memory,
        *,
        programs: Sequence[int] | Sequence[Sequence[int]] | Array | None = None,
        deadline: float | None = None,
        observer: Observer | None = None,
    ) -> None:
        """Leaves `memory` as if the programs had run in turn, with axis 0 changing fastest.

        Each of `programs` is a tuple of ids, or a position in that order.
        """
        if launch.grid is None:
            raise EmulationError("the launch has no grid", self._location)
        run = Run(memory, three_axes(launch.grid), observer or Observer(), deadline)
        if run.observer.result:
            run.watch = _report_result
        chosen = _Programs(run.grid, programs)
        try:
            with np.errstate(all="ignore"):
                arguments = bind(self._function.body.arguments, launch, signature, memory)
                self._run_in_batches(run, chosen, arguments)
            run.scheduler = Scheduler(
                partial(self._run_alone, run, chosen, arguments, ids) for ids in chosen.remaining()
            )
            run.scheduler.run()
        except EmulationError as error:
            error.location = error.location or self._location
            raise

    def _run_in_batches(self, run: Run, chosen: "_Programs", arguments: list[Any]) -> None:
        """Stops at the first batch whose programs depend on one another."""
        written: set[Storage] = set()
        while len(ids := chosen.ids(chosen.done, self.batch_size)) > 1:
            run.check_deadline()
            batch = Batch(run, written)
            try:
                self._function(batch, ids, arguments)
                if not batch.is_independent():
                    raise NotIndependent
            except TimedOut:
                raise
            except UnloggedRead:
                batch.undo()
                continue
            except (NotIndependent, EmulationError):
                # An error is raised again by the first program that has it, if it is a true one.
                batch.undo()
                return
            batch.keep()
            chosen.finish(len(ids), run.observer)

    def _run_alone(self, run: Run, chosen: "_Programs", arguments: list[Any], ids: Array) -> None:
        run.check_deadline()
        self._function(run, ids, arguments)
        chosen.finish(1, run.observer)


class _Programs:
    """The programs to run. A whole grid is never listed, since it may have billions."""

    def __init__(self, grid: tuple[int, ...], chosen: Any) -> None:
        self._grid, self._chosen = grid, None
        self.count, self.done = math.prod(grid), 0
        if chosen is not None:
            given = np.asarray(chosen if isinstance(chosen, np.ndarray) else list(chosen), np.int64)
            if given.ndim == 1:
                ids = self._ids_at(given)
            else:
                ids = np.pad(given, ((0, 0), (0, 3 - given.shape[1])))
            if (outside := ((ids < 0) | (ids >= grid)).any(axis=1)).any():
                raise EmulationError(f"program {given[outside][0]} is not in the grid {grid}")
            self._chosen, self.count = ids.astype(I32), len(ids)

    def ids(self, start: int, count: int) -> Array:
        if self._chosen is not None:
            return self._chosen[start : start + count]
        return self._ids_at(np.arange(start, min(start + count, self.count))).astype(I32)

    def remaining(self) -> Iterator[Array]:
        for start in range(self.done, self.count, _MAX_PROGRAMS):
            yield from self.ids(start, _MAX_PROGRAMS)[:, None]

    def finish(self, count: int, observer: Observer) -> None:
        self.done += count
        if observer.progress:
            observer.progress(self.done, self.count)

    def _ids_at(self, positions: Array) -> Array:
        width, height, _ = (max(size, 1) for size in self._grid)
        return np.stack(
            [positions % width, positions // width % height, positions // width // height], 1
        )


def _report_result(step: Step, frame: Frame) -> None:
    def arrays(slots: list[int], types: list[Type]) -> list[Array | None]:
        return [
            _array(frame, frame.values[at], type) for at, type in zip(slots, types, strict=True)
        ]

    operands, values = arrays(step.operands, step.operand_types), arrays(step.results, step.types)
    event = Result(step.operation, step.location, frame.programs, operands, values)
    size = sum(value.size for value in values if value is not None)
    frame.context.emit(frame.context.observer.result, event, size)


def _array(frame: Frame, value: Any, type: Type) -> Array | None:
    if isinstance(value, Window):
        return None
    if isinstance(value, Pointer):
        value = value.addresses(frame.context.memory)
    return np.broadcast_to(value, (len(frame.programs), *type.shape))
