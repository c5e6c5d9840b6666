"""Gives the values of a launch to the arguments of a kernel's function."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tritonpipe.emulator import dtypes
from tritonpipe.emulator.dtypes import BOOL, Array
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.ttir.pointers import Pointer, Window
from tritonpipe.emulator.values import Type
from tritonpipe.ir.signatures import run_time_arguments
from tritonpipe.model.launch import Launch

_DESCRIPTOR_FLAGS = ("pads_with_nan", "round_f32_to_tf32")


def bind(
    types: Sequence[Type], launch: Launch, signature: Mapping[str, Any], memory: Memory
) -> list[Any]:
    given: list[Any] = []
    for name, spelling in run_time_arguments(signature).items():
        if spelling.startswith("tensordesc") and name in memory.tensors:
            given += _descriptor(name, types[len(given) :], launch, memory)
        elif name in memory.tensors:
            given.append(_pointer(name, memory))
        elif name in launch.args:
            given.append(launch.args[name])
        else:
            raise EmulationError(f"the launch has no value for the argument '{name}'")
    if len(given) != len(types):
        raise EmulationError(f"the signature gives {len(given)} arguments, not {len(types)}")
    return [_typed(value, type, memory) for value, type in zip(given, types, strict=True)]


def _pointer(name: str, memory: Memory) -> Pointer:
    return Pointer(np.int64(memory.origin(name).index), memory.tensors[name].itemsize)


def _descriptor(name: str, types: Sequence[Type], launch: Launch, memory: Memory) -> Iterator[Any]:
    """A target without descriptors gets their parts. Either way the shape and strides follow."""
    tensor, base = memory.tensors[name], _pointer(name, memory)
    shape, strides = list(map(np.int64, tensor.shape)), list(map(np.int64, tensor.strides))
    flags = [np.bool_(launch.args.get(f"{name}.{flag}", False)) for flag in _DESCRIPTOR_FLAGS]
    if types and types[0].text.startswith("!tt.tensordesc"):
        yield Window(base, shape, strides, flags=flags)
    else:
        yield from (base, *shape, *strides)
        # Releases differ in how many flags they pass.
        following = types[1 + 2 * len(shape) :]
        yield from (
            flag for flag, type in zip(flags, following, strict=False) if type.dtype == BOOL
        )
    yield from (*shape, *strides)


def _typed(value: Any, type: Type, memory: Memory) -> Array | Pointer | Window:
    if isinstance(value, Pointer | Window):
        return value
    if type.is_pointer:
        return Pointer.at(dtypes.integer(int(value), dtypes.I64), memory)
    return dtypes.from_python(value, type.dtype)
