"""What the comparison of two kernels relies on inside Triton's interpreter.

The worker must have started with TRITON_INTERPRET=1. `tests/functional/test_fix_proof.py` checks
all of it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
import triton.language as tl
from triton.runtime import interpreter, jit

Watcher = Callable[[Any, bool], None]
"""Is given the addresses of an access before it happens, and whether it reads them."""


def argument(kind: str, value: float) -> Any:
    """A scalar or an address, with exactly the type that the signature gives it."""
    dtype = tl.str_to_ty(kind, None)
    data = np.array([value]).astype(np.uint64 if kind.startswith("*") else numpy_type(kind))
    return tl.tensor(interpreter.TensorHandle(data, dtype), dtype)


def constant(value: Any) -> Any:
    """The interpreter makes a tensor of a bare number, unless `tl.constexpr` is spelled just so."""
    return tl.constexpr(value) if type(value) in (int, bool) else value


def numpy_type(kind: str) -> Any:
    return np.dtype(interpreter._get_np_dtype(tl.str_to_ty(kind.lstrip("*k"), None)))


def launch(function: Any, grid: Any, arguments: dict[str, Any], watch: Watcher) -> None:
    builder = interpreter.InterpreterBuilder
    with (
        mock.patch.object(jit.JITFunction, "__call__", _call_helper),
        _watched(builder, "create_masked_load", watch, reads=True),
        _watched(builder, "create_masked_store", watch, reads=False),
        _watched(builder, "create_atomic_rmw", watch, reads=True),
        _watched(builder, "create_atomic_cas", watch, reads=True),
    ):
        _interpreted(function).run(grid=tuple(grid), warmup=False, **arguments)


def _interpreted(function: Any) -> Any:
    """The interpreter takes effect through a function's globals, so they must have `tl`."""
    function.fn.__globals__["__triton_language__"] = tl
    return interpreter.InterpretedFunction(function.fn)


def _call_helper(function: Any, *args: Any, **kwargs: Any) -> Any:
    return _interpreted(function).rewrite()(*args, **kwargs)


def _watched(builder: type, name: str, watch: Watcher, reads: bool) -> Any:
    original = getattr(builder, name)
    signature = inspect.signature(original)

    def access(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        addresses = (given.get("ptrs") or given["ptr"]).data
        mask = given["mask"].data if "mask" in given else True
        watch(addresses[np.broadcast_to(mask, addresses.shape).astype(bool)], reads)
        return original(*args, **kwargs)

    return mock.patch.object(builder, name, access)
