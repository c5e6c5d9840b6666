"""Runs all the trips of a loop over elements at once, where that gives the same result.

The compiler makes such a loop of whatever the vector unit lacks, such as arithmetic on i64 and
indexed loads. The stores are held back, and are made only if no trip reads what another wrote.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from tritonpipe.emulator.dialects import arith, math
from tritonpipe.emulator.dtypes import I64, Array
from tritonpipe.emulator.frames import Block, Frame, Step
from tritonpipe.emulator.hivm import affine
from tritonpipe.emulator.hivm.attributes import element_dtype, is_memref
from tritonpipe.emulator.hivm.views import Buffer, View
from tritonpipe.emulator.prepare import DYNAMIC, Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.storage import Storage

_ON_ARRAYS = Registry(arith.ops, math.ops, affine.ops)
_WITHOUT_EFFECT = {"hivm.hir.set_flag", "hivm.hir.wait_flag", "hivm.hir.pipe_barrier"}


class _NotVectorizable(Exception):
    """The trips must run one at a time."""


class _Access(NamedTuple):
    """What one load or store touches in each trip."""

    memory: object
    storage: Storage
    starts: Array
    size: int
    stored: Array | None

    def meets(self, other: "_Access") -> bool:
        return bool(
            self.memory is other.memory
            and self.starts.min() < other.starts.max() + other.size
            and other.starts.min() < self.starts.max() + self.size
        )


Action = Callable[[Frame, Array, list[_Access]], None]


def vectorized(op: Op, body: Block) -> Callable[[Frame, Array], bool] | None:
    """A function of the loop's indices. If it returns False, it has changed nothing."""
    if op.results:
        return None
    varying, actions = set(body.arguments), []
    for step in body.steps:
        if step.name in _WITHOUT_EFFECT:
            continue
        is_varying = step.name == "memref.load" or not varying.isdisjoint(step.operands)
        if not (action := _action(op.inner(step.operation), step, is_varying)):
            return None
        actions.append(action)
        varying.update(step.results if is_varying else ())

    def run(frame: Frame, indices: Array) -> bool:
        accesses: list[_Access] = []
        frame.values[body.arguments[0]] = indices
        try:
            for action in actions:
                action(frame, indices, accesses)
        except _NotVectorizable:
            return False
        if any(_depend(*pair) for pair in combinations(accesses, 2)):
            return False
        for access in accesses:
            if access.stored is not None:
                access.storage.write(access.starts, access.stored)
        return True

    return run


def _depend(first: _Access, second: _Access) -> bool:
    """Whether holding back the stores may change the result. `first` is earlier in the body."""
    if (first.stored is None and second.stored is None) or not first.meets(second):
        return False
    if first.stored is not None:
        return True
    # In place, each trip reads only beyond all that the trips before it wrote.
    written_up_to = np.maximum.accumulate(second.starts[:-1]) + second.size
    return bool((first.starts[1:] < written_up_to).any())


def _action(op: Op, step: Step, is_varying: bool) -> Action | None:
    if step.name in ("memref.load", "memref.store"):
        return _access(op, step)
    if not is_varying:
        return (lambda frame, *_: step.run(frame, frame.values)) if _is_pure(op) else None
    if not (compute := _on_arrays(op)):
        return None

    def run(frame: Frame, indices: Array, accesses: list[_Access]) -> None:
        frame.values[step.results[0]] = compute(*(frame.values[at] for at in step.operands))

    return run


def _is_pure(op: Op) -> bool:
    if op.name == "hivm.hir.pointer_cast":
        return len(op.groups()[0]) == 1
    return op.name in _ON_ARRAYS.entries or op.name in ("memref.reinterpret_cast", "memref.subview")


def _on_arrays(op: Op) -> Compute | None:
    if op.name == "memref.reinterpret_cast":
        return _moved(op)
    if op.name not in _ON_ARRAYS.entries or len(op.results) != 1 or is_memref(op.result):
        return None
    return (
        None if op.name in ("affine.min", "affine.max") else _ON_ARRAYS.entries[op.name].build(op)
    )


def _moved(op: Op) -> Compute | None:
    """A view whose offset differs from trip to trip."""
    shape, strides = op.get("static_sizes"), op.get("static_strides")
    if DYNAMIC in (*shape, *strides) or len(op.operands) != 2:
        return None
    return lambda source, offset: source.with_layout(offset, shape, strides)


def _access(op: Op, step: Step) -> Action | None:
    is_store = step.name == "memref.store"
    type = op.operands[is_store]
    if element_dtype(op, type) != type.dtype:
        return None

    def run(frame: Frame, indices: Array, accesses: list[_Access]) -> None:
        operands = [frame.values[at] for at in step.operands]
        view, positions = operands[is_store], operands[is_store + 1 :]
        storage, starts = _locate(view, positions, indices.shape)
        stored = np.broadcast_to(operands[0], indices.shape) if is_store else None
        memory = view.memory if isinstance(view.memory, Buffer) else storage
        accesses.append(_Access(memory, storage, starts, view.dtype.itemsize, stored))
        if not is_store:
            frame.values[step.results[0]] = storage.read(starts, view.dtype)

    return run


def _locate(view: View, positions: Sequence[Any], shape: tuple[int, ...]) -> tuple[Storage, Array]:
    if isinstance(view.memory, Buffer):
        storage, start = Storage(view.memory.name, 0, view.memory.data), view.start
    else:
        storage, start = view.memory.storage, view.memory.start + view.start
    starts = sum(map(np.multiply, positions, view.byte_strides), np.zeros(shape, I64) + start)
    if starts.min() < 0 or starts.max() > storage.size - view.dtype.itemsize:
        raise _NotVectorizable
    return storage, starts
