"""What a script finds on a machine with an NPU: torch_npu and CANN's Python packages."""

from __future__ import annotations

import ast
import importlib
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from tritonpipe.model.target import Target
from tritonpipe.worker.capture.absent import AbsentPackage
from tritonpipe.worker.capture.driver import DeviceFigures
from tritonpipe.worker.capture.stand_ins import StandIns
from tritonpipe.worker.reads import is_users

EXTENSION = "torch_npu"
_UB_BYTES = 192 << 10
"""Of A2 and A3 chips. An Ascend950 has more, so tiles that are sized by this fit there too."""
_AS_CUDA = f"{EXTENSION}.contrib.transfer_to_npu"
"""Importing it makes `torch.cuda` answer for the NPU."""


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
