"""The one place that calls into libtriton past its Python bindings.

They have no switch for unregistered dialects, but some wheels export MLIR's own function. Calling
it depends on how nanobind lays out its objects, so it is first tried in a copy of this process.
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

_SYMBOL = "_ZN4mlir11MLIRContext25allowUnregisteredDialectsEb"
_SECONDS_TO_TRY = 10


def allow_unregistered_dialects(context: Any) -> None:
    """Does nothing in a Triton where it would not work."""
    if _switch_works():
        _switch(context)


def _switch(context: Any) -> None:
    function = getattr(ctypes.CDLL(libtriton.__file__), _SYMBOL)
    # After its Python header, a nanobind object says where it keeps the C++ object's address.
    offset = ctypes.c_int32.from_address(id(context) + object.__basicsize__).value
    function(ctypes.c_void_p.from_address(id(context) + offset), ctypes.c_bool(True))


@cache
def _switch_works() -> bool:
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        signal.alarm(_SECONDS_TO_TRY)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        sample = Path("unregistered.mlir")
        sample.write_text('"unregistered.operation"() : () -> ()')
        _switch(context := libtriton.ir.context())
        libtriton.ir.parse_mlir_module(str(sample), context)
        os._exit(0)
    finally:
        os._exit(1)
