"""What a toolchain is, and how a worker is started in one."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from tritonpipe.model.base_dir import BASE_DIR, absolute
from tritonpipe.model.digest import digest
from tritonpipe.toolchains.fingerprint import variables_with_content

Origin = Literal["named", "this interpreter", "installed by tritonpipe"]


class Toolchain(Struct, frozen=True, kw_only=True):
    name: str
    """That of its distribution."""
    version: str
    origin: Origin
    python: str
    folder: str
    """The `triton` package, or the folder that holds its programs."""
    fingerprint: str
    """A hash of its content."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Interpreter(Struct, frozen=True):
    """How to start a worker. Tasks with equal interpreters share workers."""

    python: str
    import_path: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    content: str = ""
    """A hash of the code that a worker loads once, so that none outlives a change to it."""
    chip: str = ""
    """The only one that the worker may compile for, if any."""


def interpreter_for(toolchains: Sequence[Toolchain], env: Mapping[str, str]) -> Interpreter:
    """The first toolchain's. With none it is tritonpipe's own, which has the MLIR bindings."""
    if not toolchains:
        own = tuple((name, value) for name, value in env.items() if name == BASE_DIR)
        return Interpreter(sys.executable, import_path(), own)
    first = toolchains[0]
    content = digest(first.fingerprint, variables_with_content(env))
    site = os.path.dirname(first.folder)
    return Interpreter(first.python, (site,), tuple(sorted(env.items())), content)


def import_path() -> tuple[str, ...]:
    return tuple(map(absolute, sys.path))
