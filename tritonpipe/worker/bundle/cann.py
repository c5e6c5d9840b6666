"""The language modules of triton-ascend 3.2.1 and later, for a Triton that lacks them.

Where 3.2.0 has an operation under another name, that is what gets compiled. Members keep their
newer names, so a bundle says what the user wrote whichever Triton lifted it.
"""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tritonpipe.worker.bundle import jit_api
from tritonpipe.worker.bundle.unavailable import NeedsNewerRelease

_EXTRA = "triton.language.extra"
_CANN = f"{_EXTRA}.cann"
_SAME_IN_3_2_0 = """
    insert_slice extract_slice get_element sort flip cast parallel compile_hint multibuffer
    sync_block_all sync_block_set sync_block_wait atan2 isfinited finitef index_select_simd
"""
# 3.2.0 has an `index_put`, a `gather_out_to_ub` and a `debug_barrier`, with other parameters.
_NEW = """
    index_put gather_out_to_ub scatter_ub_to_out debug_barrier scope custom custom_semantic
    register_custom_op builtin is_builtin copy copy_from_ub_to_l1 fixpipe sub_vec_id sub_vec_num
    int64 ascend_address_space CORE MODE PIPE IteratorType SYNC_IN_VF FixpipeDMAMode
    FixpipeDualDstMode FixpipePreQuantMode FixpipePreReluMode affine_map affine_expr
    affine_constant_expr affine_dim_expr affine_symbol_expr affine_binary_op_expr AffineMap
    AffineExpr AffineConstantExpr AffineDimExpr AffineSymbolExpr AffineBinaryOpExpr
    aux_ops builtin_custom_ops core custom_op math_ops mem_ops semantic vec_ops
"""
_MODULES = {
    _CANN: "",
    f"{_CANN}.extension": _SAME_IN_3_2_0 + _NEW,
    # Besides those of the generic libdevice.
    f"{_CANN}.libdevice": "reciprocal relu gamma flip umulhi fdiv isfinited finitef",
    f"{_EXTRA}.kernels": "gather_2d_simd",
    "triton.extension": "",
    "triton.extension.buffer": "",
    "triton.extension.buffer.language": """
        alloc buffer address_space subview to_buffer to_tensor builtin is_builtin
    """,
}


def is_native() -> bool:
    """Whether this Triton has these modules itself."""
    return jit_api.IS_ASCEND and "cann" in importlib.import_module(_EXTRA).__all__


def install(on_import: Callable[[str], None] = lambda _: None) -> None:
    if is_native() or any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, _Finder(on_import))
    # Kernels write `tl.extra.cann` with no import of it.
    vars(importlib.import_module(_EXTRA))["__getattr__"] = _submodules_of(_EXTRA)


def newer_feature(message: str) -> str:
    """What a frontend's error is really about, if later releases take that and this one cannot."""
    is_oldest = jit_api.IS_ASCEND and not is_native()
    return "a `with` block" if is_oldest and message.endswith("node type: With") else ""


class Lacking:
    """A part of a newer release. It may be named and passed around, until it is called."""

    def __init__(self, module: str, name: str) -> None:
        self.__module__, self.__name__ = module, name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **_: Any) -> Any:
        if len(args) == 1 and (inspect.isclass(args[0]) or inspect.isfunction(args[0])):
            return self  # What it decorates is as new as it is.
        raise NeedsNewerRelease(f"{self.__module__}.{self.__name__}")

    def __getitem__(self, grid: Any) -> Lacking:
        return self

    def __triton_builtin__(self) -> None:
        """The frontend lets a kernel read any global that has this."""


class _Finder(Loader):
    def __init__(self, on_import: Callable[[str], None]) -> None:
        self._on_import = on_import

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        name, members = module.__name__, _MODULES[module.__name__].split()
        if name.endswith(".libdevice"):
            generic = vars(importlib.import_module(f"{_EXTRA}.libdevice"))
            members = [*members, *(member for member in generic if not member.startswith("_"))]
        vars(module).update({member: _member(name, member) for member in members})
        vars(module)["__getattr__"] = _submodules_of(name)
        self._on_import(name)


def _submodules_of(package: str) -> Callable[[str], ModuleType]:
    def submodule(name: str) -> ModuleType:
        if f"{package}.{name}" not in _MODULES:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return importlib.import_module(f"{package}.{name}")

    return submodule


def _member(module: str, name: str) -> Any:
    counterpart = _counterpart(module, name) if jit_api.IS_ASCEND else None
    if counterpart is None:
        return Lacking(module, name)
    if inspect.isclass(counterpart):  # The frontend knows a loop's class by its identity.
        return counterpart

    def call(*args: Any, _generator: Any, **kwargs: Any) -> Any:
        # Past the sender, the receiver, the event and the frontend's builder.
        if name in ("sync_block_set", "sync_block_wait") and len(args) + len(kwargs) > 4:
            raise NeedsNewerRelease(f"{name} with pipes")
        return jit_api.call_from_builtin(counterpart, _generator, args, kwargs)

    call.__module__, call.__name__ = module, name
    setattr(call, jit_api.BUILTIN_MARK, True)
    return call


def _counterpart(module: str, name: str) -> Any:
    libdevice, math = f"{_EXTRA}.ascend.libdevice", "triton.language.math"
    if name in _SAME_IN_3_2_0.split():
        homes = ["triton.language", math, libdevice]
    else:
        homes = [libdevice, math] if module.endswith(".libdevice") else []
    found = (getattr(importlib.import_module(home), name, None) for home in homes)
    return next(filter(None, found), None)
