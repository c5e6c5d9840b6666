"""The one place that reaches into libtriton past its Python bindings.

They have no switch for unregistered dialects, so this sets MLIR's own flag in the context. Where
that lies depends on the build, so each place is first tried in a copy of this process.
`tests/functional/test_opt.py` checks it, with a wrong layout too.
"""

from __future__ import annotations

import ctypes
import os
import signal
from functools import cache
from pathlib import Path
from typing import Any

from triton._C import libtriton

# Of `allowUnregisteredDialects` in `MLIRContextImpl`: since Triton 3.6 at least, and in 3.2.
_OFFSETS = (48, 40)
_SECONDS_TO_TRY = 10


def allow_unregistered_dialects(context: Any) -> None:
    """Does nothing in a Triton where it would not work."""
    if offset := _offset():
        _switch(context, offset)


def _switch(context: Any, offset: int) -> None:
    # After its Python header, pybind11 keeps the C++ object's address. nanobind says where it does.
    holder = id(context) + object.__basicsize__
    if type(type(context)).__module__ == "nanobind":
        holder = id(context) + ctypes.c_int32.from_address(holder).value
    # An `MLIRContext` is one pointer, to its implementation.
    implementation = ctypes.POINTER(ctypes.c_size_t).from_address(holder)[0]
    ctypes.c_bool.from_address(implementation + offset).value = True


@cache
def _offset() -> int | None:
    return next(filter(_works, _OFFSETS), None)


def _works(offset: int) -> bool:
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        signal.alarm(_SECONDS_TO_TRY)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        sample = Path("unregistered.mlir")
        sample.write_text('"unregistered.operation"() : () -> ()')
        _switch(context := libtriton.ir.context(), offset)
        libtriton.ir.parse_mlir_module(str(sample), context)
        os._exit(0)
    finally:
        os._exit(1)
