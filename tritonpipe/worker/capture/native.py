"""Stands in for native code that needs a device's driver or toolkit.

Code often probes for a library and has another way without it. So a library is replaced only in a
second run, after its failure to load has stopped the first, or left it with nothing to check.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Collection
from contextlib import suppress
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType
from typing import Any

from triton._C import libtriton

from tritonpipe.worker.capture.absent import Absent, AbsentPackage, AbsentPart
from tritonpipe.worker.capture.stand_ins import StandIns
from tritonpipe.worker.reads import is_framework

_FAILED_LIBRARY = "tritonpipe_library"
_BLAS = {"nvidia": ("cublas", "CublasLt", "cuBLAS"), "amd": ("hipblas", "HipblasLt", "hipBLAS")}


def failed_library(error: BaseException | None) -> str:
    """The native library whose failure to load is behind an error, if any."""
    while error is not None and not hasattr(error, _FAILED_LIBRARY):
        error = error.__cause__ or error.__context__
    return str(getattr(error, _FAILED_LIBRARY, ""))


def install(replaced: Collection[str], stand_ins: StandIns) -> None:
    def absent(library: str, error: Exception) -> Absent:
        if is_framework(library):  # Nothing can stand in for torch's own.
            raise error
        if library not in replaced:
            setattr(error, _FAILED_LIBRARY, library)
            stand_ins.failed_libraries.add(library)
            raise error
        reason = str(error).rpartition(f"{library}: ")[2]
        stand_ins.note(os.path.basename(library), f"it does not load here ({reason})")
        return AbsentPart(os.path.basename(library), stand_ins.computing)

    _replace_shared_libraries(absent)
    _replace_extension_modules(absent)
    _replace_blas(stand_ins)
    _replace_proton(stand_ins)


def add_operators(torch: Any, namespaces: Collection[str] | None, stand_ins: StandIns) -> None:
    """Those that missing libraries would have added to `torch.ops`. None means any namespace."""
    stock = torch._ops._OpNamespace.__getattr__

    def operator(namespace: Any, name: str) -> Any:
        try:
            return stock(namespace, name)
        except AttributeError:
            is_open = namespace.name in namespaces if namespaces else namespace.name != "aten"
            if not is_open or name[:2] == "__" or is_framework(sys._getframe(1).f_code.co_filename):
                raise
            return AbsentPart(f"torch.ops.{namespace.name}.{name}", stand_ins.computing)

    torch._ops._OpNamespace.__getattr__ = operator
    if namespaces is None:
        register = torch.library.Library._register_fake

        def register_fake(*args: Any, **kwargs: Any) -> None:
            with suppress(RuntimeError):  # The operator does not exist.
                register(*args, **kwargs)

        torch.library.Library._register_fake = register_fake


def _replace_shared_libraries(absent: Any) -> None:
    """`torch.ops.load_library` goes through ctypes too."""
    stock = ctypes.CDLL.__init__

    def load(library: Any, name: Any, *args: Any, **kwargs: Any) -> None:
        try:
            stock(library, name, *args, **kwargs)
        except OSError as error:
            part = absent(str(name), error)
            members = dict.fromkeys(("__getattr__", "__getitem__"), part.__getattr__)
            library.__class__ = type("AbsentLibrary", (type(library),), members)
            library._handle = 0

    ctypes.CDLL.__init__ = load  # type: ignore[assignment,method-assign]


def _replace_extension_modules(absent: Any) -> None:
    stock = ExtensionFileLoader.create_module

    def create(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
        try:
            return stock(loader, spec)
        except ImportError as error:
            if error.path != loader.path or "cannot open shared object" not in str(error):
                raise
            module = ModuleType(spec.name)
            vars(module)["__getattr__"] = absent(loader.path, error).__getattr__
            return module

    ExtensionFileLoader.create_module = create  # type: ignore[assignment,method-assign]


def _replace_blas(stand_ins: StandIns) -> None:
    for vendor, (module, handle, title) in _BLAS.items():

        def create(*_: Any, title: str = title) -> Absent:
            stand_ins.note(title, "its products are not computed")
            return AbsentPart(title, stand_ins.computing)

        if blas := getattr(getattr(libtriton, vendor, None), module, None):
            setattr(blas, handle, create)


def _replace_proton(stand_ins: StandIns) -> None:
    def called(*_: Any) -> None:
        stand_ins.note("Proton", "nothing is profiled")

    def parse(*_: Any, **__: Any) -> tuple[Absent, Absent]:
        stand_ins.computing("Proton's viewer")
        return Absent(), Absent()

    AbsentPackage("triton.profiler", called, {"triton.profiler.viewer.parse": parse}).install()
