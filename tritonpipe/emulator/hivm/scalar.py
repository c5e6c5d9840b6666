"""Scalar loads and stores, and the commonest of the other scalar operations.

Those others are faster than the general ones, which allow for a batch of programs.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from tritonpipe.emulator.dialects import arith
from tritonpipe.emulator.dtypes import BOOL, F32, I32, Array
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.hivm.attributes import element_dtype, refuse
from tritonpipe.emulator.hivm.element_loops import vectorized
from tritonpipe.emulator.hivm.views import View
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry

ops = Registry()

_VECTORIZED_TRIPS = range(16, 1 << 20)
"""The numbers of trips for which it pays to try them all at once."""

OVER_PROGRAMS = "autoblockify.subloop"
"""Marks the loop in which a core runs its share of the grid, with `TRITON_ALL_BLOCKS_PARALLEL`."""


def _element(source: View, indices: Sequence[Array]) -> View:
    """As compiled code does, this lets an index run past its axis."""
    offset = source.offset + sum(map(operator.mul, map(int, indices), source.strides))
    return View(source.memory, source.base, source.dtype, offset, (), ())


@ops.framed("memref.load")
def load(op: Op) -> Compute:
    location, dtype = op.location, op.result.dtype

    def run(frame: Frame, source: View, *indices: Array) -> Array:
        if source.contains(indices):
            return source.array[indices]
        return frame.context.read(_element(source, indices), location)[()]

    if element_dtype(op, op.operands[0]) != dtype:
        return lambda *operands: run(*operands).view(dtype)
    return run


@ops.framed("memref.store")
def store(op: Op) -> Compute:
    location = op.location

    def run(frame: Frame, value: Array, target: View, *indices: Array) -> None:
        if target.contains(indices):
            target.array[indices] = value
        else:
            frame.context.write(_element(target, indices), np.asarray(value), location)

    return run


@ops.pure("arith.index_cast", "arith.extsi", "arith.trunci")
def resize(op: Op) -> Compute:
    general, number = arith.cast(op), op.result.dtype.type
    if BOOL in (op.operands[0].dtype, op.result.dtype):
        return general
    low, high = np.iinfo(number).min, np.iinfo(number).max
    return lambda value: number(plain) if low <= (plain := int(value)) <= high else general(value)


@ops.pure("arith.fptosi", "arith.sitofp")
def convert(op: Op) -> Compute:
    general, number = arith.cast(op), op.result.dtype.type
    if {op.operands[0].dtype, op.result.dtype} != {F32, I32}:
        return general
    return lambda value: number(int(value)) if -2e9 < value < 2e9 else general(value)


@ops.pure("arith.minnumf", "arith.maxnumf", "arith.minsi", "arith.maxsi")
def extreme(op: Op) -> Compute:
    general = (arith.float_binary if op.name.endswith("f") else arith.signed_binary)(op)
    if op.result.dtype == BOOL:
        return general
    wins = operator.lt if "min" in op.name else operator.gt
    return lambda a, b: a if wins(a, b) else b if wins(b, a) else general(a, b)


@ops.pure("arith.divsi", "arith.remsi")
def divide(op: Op) -> Compute:
    general = arith.signed_binary(op)
    if op.name == "arith.divsi":
        return lambda left, right: left // right if left >= 0 < right else general(left, right)
    return lambda left, right: left % right if left >= 0 < right else general(left, right)


@ops.framed("scf.if")
def if_(op: Op) -> Compute:
    then, otherwise = op.regions
    if len(op.results) == 1:
        return lambda frame, condition: (then if condition else otherwise)(frame)[0]
    return lambda frame, condition: (then if condition else otherwise)(frame)


@ops.framed("scf.for")
def for_(op: Op) -> Compute:
    refuse(op, "unsignedCmp")
    body: Compute = op.regions[0].blocks[0]
    at_once = None if op.get(OVER_PROGRAMS) else vectorized(op, op.regions[0].blocks[0])
    body = _as_program(body) if op.get(OVER_PROGRAMS) else body
    number, has_one_result = op.operands[0].dtype.type, len(op.results) == 1

    def run(frame: Frame, start: Array, stop: Array, step: Array, *initial: Any) -> Any:
        if start < stop and step <= 0:
            raise EmulationError("this loop never ends, because its step is not positive")
        carried, trips = list(initial), range(start, stop, max(step, 1))
        if at_once and len(trips) in _VECTORIZED_TRIPS and not frame.context.watch:
            frame.context.check_deadline()
            if at_once(frame, np.arange(trips.start, trips.stop, trips.step, dtype=number)):
                return carried
        for index in trips:
            frame.context.check_deadline()
            carried = body(frame, (number(index), *carried))
        return carried[0] if has_one_result else carried

    return run


def _as_program(body: Compute) -> Compute:
    def run(frame: Frame, arguments: tuple[Any, ...]) -> Any:
        core, position = frame.context, int(arguments[0])
        if core.block.run.chosen is not None and position not in core.block.run.chosen:
            return arguments[1:]
        core.program = core.block.run.program_at(position)
        return body(frame, arguments)

    return run
