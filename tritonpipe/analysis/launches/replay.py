"""Runs chosen programs in the emulator, to confirm what the search found."""

import time
import zlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tritonpipe.analysis.launches.accesses import Access
from tritonpipe.analysis.launches.search import Point
from tritonpipe.analysis.launches.slicing import Slice
from tritonpipe.analysis.launches.symbols import Pointer
from tritonpipe.emulator import observer
from tritonpipe.emulator.dtypes import SIGNATURE_DTYPES, Array, is_float
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.prepare import read_type
from tritonpipe.emulator.ttir import TtirKernel
from tritonpipe.ir import Module, Operation, ancestors
from tritonpipe.ir.signatures import run_time_arguments
from tritonpipe.model.launch import Launch, Tensor

SECONDS = 20
"""For one program. One that needs longer confirms nothing."""


class Replay:
    """What a launch leaves out is 0, or an empty tensor."""

    def __init__(self, module: Module, launch: Launch, signature: Mapping[str, Any]) -> None:
        self._module, self.signature = module, signature
        types = run_time_arguments(signature)
        unstated = types.keys() - launch.tensors.keys() - launch.args.keys()
        absent = {
            name: Tensor(types[name].partition(":")[0].lstrip("*k"), (0,), (1,), 0, name, 0)
            for name in sorted(unstated)
            if types[name].startswith("*")
        }
        args = dict.fromkeys(unstated, 0) | launch.args
        self.launch = replace(launch, args=args, tensors=launch.tensors | absent)

    def memory(self, point: Point, noisy: Collection[str] = ()) -> Memory:
        """With the point's loaded values, small numbers in `noisy` storages, and otherwise 0."""
        memory = Memory(self.launch.tensors, fill=partial(_noise, noisy) if noisy else None)
        for variable, value in point.items():
            pointer = variable.source.pointer if variable.kind == "loaded" else Pointer()
            if pointer.argument and not pointer.shape:
                origin, type = memory.origin(pointer.argument), variable.source.op.results[0].type
                element = np.array([value]).astype(read_type(type).dtype)
                start = origin.start + point.of(pointer.bytes)
                if 0 <= start <= origin.storage.size - element.itemsize:
                    origin.storage.write(np.array([start]), element)
        return memory

    def outcome(
        self, runs: Sequence[tuple[Access, Point]], writers: Collection[Operation], from_zero: bool
    ) -> dict[int, bytes]:
        """As `LaunchAnalysis.outcome`."""
        (first, point), tensors = runs[0], self.launch.tensors
        zeroed = {tensors[first.argument].storage} if from_zero else set()
        noisy = {tensor.storage for tensor in tensors.values()} - zeroed
        memory = self.memory(Point(dict.fromkeys(first.unpredictable, 0) | point), noisy)
        *_, event = (self.run(access, point, memory, writers) for access, point in runs)
        if event is None:
            return {}
        origin, dtype = memory.origin(event.argument), event.values.dtype
        starts = event.offsets[event.mask] * dtype.itemsize + origin.start
        starts = starts[(starts >= 0) & (starts <= origin.storage.size - dtype.itemsize)]
        elements = origin.storage.read(starts, dtype).view(f"V{dtype.itemsize}")
        return dict(zip(starts.tolist(), elements.tolist(), strict=True))

    def run(
        self, access: Access, point: Point, memory: Memory, writers: Collection[Operation] = ()
    ) -> observer.Access | None:
        """Runs the point's program up to its trips. None if its lane is never at its offset.

        The accesses in `writers` write their true values. With none, earlier trips are left out
        where no address depends on them.
        """
        trips = {v.source: trip for v, trip in point.items() if v.kind == "trip"}
        around = (outer for op in (access.op, *access.scope) for outer in ancestors(op))
        ends = {loop: trips.get(loop, 0) for loop in around if loop.name == "scf.for"}
        ops = Slice(self._module, access.op, writers, ends).registry()
        events: list[observer.Access] = []
        lane, offset = (0, *map(point.of, access.lanes)), point.of(access.offset)

        def record(event: observer.Access) -> None:
            is_alike = (event.operation, event.argument) == (access.op, access.argument)
            if is_alike and event.mask[lane] and event.offsets[lane] == offset:
                events[:] = [event]

        with suppress(EmulationError):
            TtirKernel(self._module, ops).run(
                self.launch,
                self.signature,
                memory,
                programs=[point.program],
                deadline=time.monotonic() + SECONDS,
                observer=observer.Observer(access=record),
            )
        return next(iter(events), None)


def _noise(noisy: Collection[str], name: str, tensor: Tensor, start: int, stop: int) -> Array:
    if tensor.storage not in noisy:
        return np.int8(0)
    generator = np.random.default_rng([zlib.crc32(name.encode()), start])
    if is_float(SIGNATURE_DTYPES[tensor.dtype]):
        return generator.uniform(0.25, 0.75, stop - start)
    return generator.integers(1, 8, stop - start)
