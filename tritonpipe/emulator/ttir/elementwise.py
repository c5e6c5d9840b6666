"""The `tt` dialect's own arithmetic, ids and printing."""

from typing import Any

import numpy as np

from tritonpipe.emulator import dtypes
from tritonpipe.emulator.dialects.arith import multiply_high
from tritonpipe.emulator.dtypes import Array, to_float, unsigned, widen
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.observer import Printed
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry

ops = Registry()
ops.ignore("gpu.barrier", "ttg.barrier", "ttg.local_barrier", "llvm.intr.assume")
ops.ignore("tt.grid_dependency_wait", "tt.grid_dependency_launch_dependents")

_TOWARD_ZERO = 0
_FLOAT_FUNCTIONS: dict[str, Compute] = {
    "tt.approx_divf": np.divide,
    "tt.precise_divf": np.divide,
    "tt.precise_sqrt": np.sqrt,
}


@ops.framed("tt.get_program_id")
def get_program_id(op: Op) -> Compute:
    axis = op.get("axis")

    def run(frame: Frame) -> Array:
        ids = frame.programs[:, axis]
        return ids[0] if len(ids) == 1 or (ids == ids[0]).all() else ids

    return run


@ops.framed("tt.get_num_programs")
def get_num_programs(op: Op) -> Compute:
    axis = op.get("axis")
    return lambda frame: np.int32(frame.context.grid[axis])


@ops.pure("tt.bitcast")
def bitcast(op: Op) -> Compute:
    dtype = op.result.dtype
    return (lambda pointer: pointer) if op.result.is_pointer else lambda value: value.view(dtype)


@ops.pure("tt.fp_to_fp")
def fp_to_fp(op: Op) -> Compute:
    dtype = op.result.dtype
    if dtype.hasobject:
        raise op.unsupported(f"to {op.result.text}")
    if op.get("rounding") == _TOWARD_ZERO:
        return lambda value: dtypes.to_float_toward_zero(value, dtype)
    return lambda value: to_float(value, dtype, saturate=dtype.itemsize == 1)


@ops.pure(*_FLOAT_FUNCTIONS)
def float_function(op: Op) -> Compute:
    compute, dtype = _FLOAT_FUNCTIONS[op.name], op.result.dtype
    return lambda *values: to_float(compute(*map(widen, values)), dtype)


@ops.pure("tt.clampf")
def clampf(op: Op) -> Compute:
    larger, smaller = (np.maximum, np.minimum) if op.get("propagateNan") else (np.fmax, np.fmin)
    dtype = op.result.dtype
    return lambda value, low, high: to_float(
        smaller(larger(widen(value), widen(low)), widen(high)), dtype
    )


@ops.pure("tt.mulhiui")
def mulhiui(op: Op) -> Compute:
    return multiply_high


@ops.framed("tt.print")
def print_(op: Op) -> Compute:
    prefix, is_hex, signs = op.get("prefix"), op.get("hex"), op.get("isSigned")
    types, location = op.operands, op.location

    def lines(frame: Frame, row: int, operands: tuple[Any, ...]) -> list[str]:
        head = f"pid {tuple(frame.programs[row].tolist())}"
        printed = [] if operands else [head + prefix]
        for position, (value, type) in enumerate(zip(operands, types, strict=True)):
            value = value.addresses(frame.context.memory) if type.is_pointer else value
            value = np.broadcast_to(value, (len(frame.programs), *type.shape))[row]
            label = prefix + (f"(operand {position}) " if len(operands) > 1 else "")
            for index in np.ndindex(type.shape):
                place = ", ".join(
                    f"{at:{len(str(size - 1))}}" for at, size in zip(index, type.shape, strict=True)
                )
                number = _formatted(value[index], is_hex or type.is_pointer, signs[position])
                printed.append(f"{head} idx ({place}){label}{number}")
        return printed

    def run(frame: Frame, *operands: Any) -> None:
        if callback := frame.context.observer.printed:
            for row, (x, y, z) in enumerate(frame.programs.tolist()):
                text = "".join(f"{line}\n" for line in lines(frame, row, operands))
                frame.context.emit(callback, Printed(location, (x, y, z), text), len(text))

    return run


def _formatted(number: Array, is_hex: bool, is_signed: bool) -> str:
    if is_hex:
        return f"0x{int(unsigned(number)):0{2 * number.dtype.itemsize}x}"
    if dtypes.is_float(number.dtype):
        return f"{float(number):f}"
    return str(int(number if is_signed else unsigned(number)))
