"""What a script finds on a machine with an NPU: torch_npu, CANN and today's triton-ascend."""

from __future__ import annotations

import ast
import importlib
import os
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import triton

from tritonpipe.model.target import Target
from tritonpipe.worker.bundle import cann, jit_api
from tritonpipe.worker.bundle.unavailable import NeedsNewerRelease
from tritonpipe.worker.capture import newer_tuner
from tritonpipe.worker.capture.absent import AbsentPackage, AbsentPart
from tritonpipe.worker.capture.driver import DeviceFigures, call_once
from tritonpipe.worker.capture.stand_ins import StandIns
from tritonpipe.worker.reads import is_users

EXTENSION = "torch_npu"
_UB_BYTES = 192 << 10
"""Of A2 and A3 chips. An Ascend950 has more, so tiles that are sized by this fit there too."""
_AS_CUDA = f"{EXTENSION}.contrib.transfer_to_npu"
"""Importing it makes `torch.cuda` answer for the NPU."""
_TUNER = "triton.backends.ascend.runtime"
_BINDINGS = "triton._C.libtriton"


def install(target: Target, stand_ins: StandIns) -> None:
    specs = {
        "UB_SIZE": _UB_BYTES,
        "CORE_NUM": target.chip.cores,
        "CUBE_CORE_CNT": target.chip.cores,
        "VECTOR_CORE_CNT": DeviceFigures.of(target).vector_cores,
    }
    members = {
        "acl.get_soc_name": lambda: target.arch,
        # A format changes only how the device lays a tensor out.
        f"{EXTENSION}.npu_format_cast": lambda tensor, *_, **__: tensor,
        "tbe.common.platform.get_soc_spec": specs.__getitem__,
    }
    for package in (EXTENSION, "torchair", "acl", "tbe"):
        AbsentPackage(package, stand_ins.computing_on_tensors, members).install()
    # Liger reads this where it has no transformers through which to find the NPU.
    os.environ.setdefault("ASCEND_UB_CAPACITY_BITS", str(8 * _UB_BYTES))


def prepare_extension() -> None:
    extension: Any = importlib.import_module(EXTENSION)
    extension.npu = importlib.import_module("torch").npu
    # `from package import name` imports no module while the package answers to every name.
    contrib: Any = importlib.import_module(f"{EXTENSION}.contrib")
    stock = contrib.__getattr__
    vars(contrib)["__getattr__"] = lambda name: (
        importlib.import_module(_AS_CUDA) if _AS_CUDA.endswith(f".{name}") else stock(name)
    )


class CudaView:
    """Whether the script sees CUDA. It does until one of the user's files imports torch_npu.

    An installed library's import does not count: many only probe for it.
    """

    def __init__(self, script: str, chosen_device: str) -> None:
        self._chosen = bool(chosen_device)
        self._is_hidden = chosen_device == "npu" if chosen_device else _imports_extension(script)
        self._modules_seen = 0

    def __call__(self) -> bool:
        if not (self._chosen or self._is_hidden) and self._modules_seen != len(sys.modules):
            self._modules_seen = len(sys.modules)
            self._is_hidden = EXTENSION in sys.modules and any(
                _imports_extension(getattr(module, "__dict__", {}).get("__file__"))
                for module in list(sys.modules.values())
            )
        return not self._is_hidden or _AS_CUDA in sys.modules


@cache
def _imports_extension(path: object) -> bool:
    if not isinstance(path, str) or not is_users(path):
        return False
    try:
        nodes = list(ast.walk(ast.parse(Path(path).read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return False
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return any(name.partition(".")[0] == EXTENSION for name in names)


def add_newer_triton(target: Target, stand_ins: StandIns) -> None:
    if cann.is_native():
        return

    def imported(module: str) -> None:
        if module.count(".") == (3 if ".extra." in module else 1):
            stand_ins.note(module, "its operations are compiled as triton-ascend 3.2.0 has them")

    def lacking(name: str, _: Any) -> None:
        raise NeedsNewerRelease(name)

    cann.install(imported)
    is_950 = "Ascend950" in target.arch or "Ascend910_95" in target.arch
    members: dict[str, Any] = {
        "triton.tools.get_ascend_devices.is_compile_on_910_95": is_950,
        "triton.backends.ascend.testing.do_bench_npu": call_once,
        f"{_BINDINGS}.ascend.ir": _Dialects(f"{_BINDINGS}.ascend.ir", lacking),
        f"{_BINDINGS}.buffer_ir.load_dialects": _Dialects.load_dialects,
    }
    packages = ["triton.tools.get_ascend_devices"]
    if jit_api.IS_ASCEND:
        members[f"{_TUNER}.autotuner.autotune"] = newer_tuner.autotune
        members[f"{_TUNER}.autotuner.AutoTilingTuner"] = newer_tuner.TilingTuner
        packages += ["triton.backends.ascend.testing", _TUNER]
        # Importing the tuner's package is what turns it on.
        triton.autotune = lambda *args, **kwargs: (
            newer_tuner.autotune if _TUNER in sys.modules else triton.runtime.autotune
        )(*args, **kwargs)
    for package in packages:
        AbsentPackage(package, lacking, members).install()
    for name in (f"{_BINDINGS}.ascend", f"{_BINDINGS}.buffer_ir"):
        # Their parent is no package, so no finder would be asked for them.
        sys.modules[name] = ModuleType(name)
        AbsentPackage(name, lacking, members).exec_module(sys.modules[name])


class _Dialects(AbsentPart):
    @staticmethod
    def load_dialects(context: Any) -> None:
        """A script does this before it calls the frontend itself, and that call is recorded."""
