"""What a toolchain is."""

import os
import sys
from pathlib import Path
from typing import Literal

from msgspec import Struct

ToolchainKind = Literal["triton", "triton-ascend", "ascendnpu-ir"]
"""The distribution that a toolchain holds. `ascendnpu-ir` is bishengir-compile."""

WORKER_FOLDER = Path(__file__).parent / "worker"


class Interpreter(Struct, frozen=True):
    """How to start a worker. Tasks with equal interpreters share workers."""

    python: str
    import_path: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()


class Toolchain(Struct, frozen=True, kw_only=True):
    kind: ToolchainKind
    version: str
    origin: Literal["named", "this interpreter", "installed by tritonpipe"]
    python: str
    folder: str
    """The `triton` package, or the folder that holds bishengir-compile."""
    fingerprint: str
    """A hash of its content."""

    def __str__(self) -> str:
        return f"{self.kind} {self.version}"

    def interpreter(self, env: dict[str, str]) -> Interpreter:
        site = os.path.dirname(self.folder)
        return Interpreter(self.python, (site,), tuple(sorted(env.items())))


def host_interpreter() -> Interpreter:
    """The one that runs tritonpipe, and so has the MLIR bindings."""
    return Interpreter(sys.executable, tuple(map(os.path.abspath, sys.path)))
