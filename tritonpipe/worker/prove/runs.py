"""Runs the original kernel, and finds data on which it does real work."""

import time
import zlib
from dataclasses import dataclass, field, replace

import numpy as np

from tritonpipe.emulator.dtypes import F64, is_float
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.hivm import HivmKernel
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.observer import Access, Observer
from tritonpipe.emulator.ttir import TtirKernel
from tritonpipe.ir import Module, Operation
from tritonpipe.worker.prove.data import Recipe, holds_indices, index_recipes
from tritonpipe.worker.prove.messages import Case, Part, Side

SECONDS = 60
"""For one run. Only a kernel that waits for ever should need it, since the work is limited too."""
_HIVM_SECONDS = 15
"""HIVM may go through a block one element at a time, which that limit does not count."""
_MAX_ELEMENTS = 1 << 24
_MIN_ACCESS = 1 << 11
"""An access of fewer elements costs the emulator as much as one of this many."""


class TooLong(EmulationError):
    def __init__(self) -> None:
        super().__init__("its programs do too much work to emulate")


class Runner:
    """One side of a comparison. Making one raises `NotEmulated` if its ttir cannot run."""

    def __init__(self, side: Side) -> None:
        self.signature = side.signature
        self.ttir = TtirKernel(Module(side.ttir))
        # A batch reports its accesses only at its end, which is too late to stop a long one.
        self.ttir.batch_size = 1

    def run(
        self,
        part: Part,
        recipe: Recipe,
        observer: Observer | None = None,
        kernel: HivmKernel | None = None,
    ) -> Memory:
        memory = Memory(part.launch.tensors, fill=recipe.fill)
        (kernel or self.ttir).run(
            part.launch,
            self.signature,
            memory,
            programs=part.programs,
            deadline=time.monotonic() + (_HIVM_SECONDS if kernel else SECONDS),
            observer=observer,
        )
        return memory


@dataclass
class Activity:
    """What a run did to memory."""

    writers: set[Operation] = field(default_factory=set)
    """The stores and atomics that had a lane turned on."""
    numbers: int = 0
    """How many of the values that they wrote are not NaN."""
    nans: int = 0
    addresses: int = 0
    """A checksum of the offsets of all accesses."""
    work: int = 0

    def record(self, access: Access) -> None:
        self.work += max(access.offsets.size, _MIN_ACCESS)
        if self.work > _MAX_ELEMENTS:
            raise TooLong
        self.addresses = zlib.crc32(access.offsets.tobytes(), self.addresses)
        if access.kind != "load" and (values := access.values[access.mask]).size:
            self.writers.add(access.operation)
            nans = np.count_nonzero(np.isnan(values.astype(F64))) if is_float(values.dtype) else 0
            self.nans += int(nans)
            self.numbers += values.size - int(nans)


@dataclass(frozen=True)
class Reference:
    """A run of the original."""

    recipe: Recipe
    memory: Memory
    activity: Activity

    @property
    def is_valid(self) -> bool:
        return not self.memory.faults and bool(self.activity.writers)


def reference(original: Runner, part: Part, recipe: Recipe) -> Reference:
    activity = Activity()
    memory = original.run(part, recipe, Observer(access=activity.record))
    return Reference(recipe, memory, activity)


def best_reference(original: Runner, case: Case) -> Reference:
    """On data that keeps the original inside its tensors and away from NaN, if any does."""
    found = _with_valid_indices(original, case)
    if found.activity.nans:
        positive = reference(original, case.before, replace(found.recipe, is_positive=True))
        if positive.activity.nans < found.activity.nans:
            return positive
    return found


def _with_valid_indices(original: Runner, case: Case) -> Reference:
    if not any(map(holds_indices, case.before.launch.tensors.values())):
        return reference(original, case.before, Recipe())
    runs: list[Reference] = []
    errors: list[EmulationError] = []

    def attempt(recipe: Recipe) -> Reference | None:
        try:
            runs.append(reference(original, case.before, recipe))
        except EmulationError as error:
            errors.append(error)
            return None
        return runs[-1]

    # Integers that move no access are plain data, and may have any value.
    zeros = attempt(Recipe(index_bound=1))
    if errors and isinstance(errors[0], TooLong):
        raise errors[0]
    free = attempt(Recipe())
    if free and zeros and free.is_valid and free.activity.addresses == zeros.activity.addresses:
        return free
    for recipe in index_recipes(case.sizes):
        if (run := attempt(recipe)) and run.is_valid:
            return run
    if not runs:
        raise errors[0]
    return max(runs, key=lambda run: (bool(run.activity.writers), -len(run.memory.faults)))
