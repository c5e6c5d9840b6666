"""What Ascend's runtime gives a kernel: its arguments, a workspace and locks."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tritonpipe.emulator import dtypes
from tritonpipe.emulator.dtypes import I8, I32, I64
from tritonpipe.emulator.errors import EmulationError, NotEmulated
from tritonpipe.emulator.frames import Context
from tritonpipe.emulator.hivm.attributes import case
from tritonpipe.emulator.hivm.views import Buffer, View
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.prepare import Functions
from tritonpipe.emulator.values import Type
from tritonpipe.ir import Module, attribute, producer
from tritonpipe.ir.ascend import lies_in
from tritonpipe.ir.signatures import run_time_arguments
from tritonpipe.model.launch import Launch

_GRID_ARGUMENTS = 3
_WORDS_PER_LOCK = 8


class Requirements(NamedTuple):
    workspace_bytes: int
    """For each block."""
    lock_words: int
    first_turn: int
    sub_blocks: int
    """The vector cores for each cube, in a mixed kernel."""

    def new_locks(self) -> View:
        locks = Buffer("the locks", self.lock_words * I64.itemsize)
        locks.data.view(I64)[:] = self.first_turn
        return View(locks, 0, I8, 0, (locks.data.size,), (1,))


def requirements(module: Module, functions: Functions) -> Requirements:
    """The module's host functions tell them. The HIVM of ascendnpu-ir 1.0.0 has none yet."""
    stated = {}
    for name, op in functions.operations.items():
        kind = case(attribute(op, "hacc.host_func_type"))
        if role := re.fullmatch(r"infer_(\w+)_function", kind):
            (figure,) = functions[name](Context(), np.zeros((1, 3), I32), ())
            stated[role[1]] = int(figure)
    locks = len(module.walk("hivm.hir.sync_block_lock"))
    return Requirements(
        workspace_bytes=stated.get("workspace_shape") or _workspace_stride(module),
        lock_words=stated.get("sync_block_lock_num", locks * _WORDS_PER_LOCK),
        first_turn=stated.get("sync_block_lock_init", 0),
        # The task type of a mixed kernel ends in this number.
        sub_blocks=stated.get("task_type", 0) % 10 or 2,
    )


def _workspace_stride(module: Module) -> int:
    """A block finds its share of the workspace at its index times this."""
    views = (view for view in module.walk("memref.view") if lies_in(view.result, "gm"))
    shifts = filter(None, (producer(view.operands[1]) for view in views))
    found = (re.search(r"s0 \* (\d+)", str(attribute(shift, "map"))) for shift in shifts)
    return max((int(factor[1]) for factor in found if factor), default=0)


def kernel_arguments(
    launch: Launch, signature: Mapping[str, Any], memory: Memory, types: Sequence[Type]
) -> list[Any]:
    names = list(run_time_arguments(signature))
    if len(names) + _GRID_ARGUMENTS != len(types):
        raise NotEmulated("HIVM", detail="with other arguments than the kernel's signature")
    values: list[Any] = []
    for name, type in zip(names, types, strict=False):
        if name in memory.tensors:
            span = memory.tensors[name].span
            values.append(View(memory.origin(name), 0, type.dtype, 0, (span,), (1,)))
        elif name not in launch.args:
            raise EmulationError(f"the launch has no value for the argument '{name}'")
        elif type.rank:
            origin = memory.origin_at(address := int(launch.args[name]))
            values.append(View(origin, address - origin.address, type.dtype, 0, (0,), (1,)))
        else:
            values.append(dtypes.from_python(launch.args[name], type.dtype))
    return values
