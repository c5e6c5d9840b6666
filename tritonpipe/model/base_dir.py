"""The folder whose place must not matter, so that a project is cached wherever it is checked out.

Code works with absolute paths. They lose the folder only on their way into IR, a hash or the
store, and get it back on their way out. A process has one such folder, or none.
"""

from __future__ import annotations

import os
from pathlib import Path

BASE_DIR = "TRITONPIPE_BASE_DIR"
_folder = ""


def set_base_dir(written: str | None) -> None:
    global _folder
    _folder = os.path.realpath(written).rstrip("/") if written else ""


def base_dir() -> str:
    return _folder


def base_variables() -> dict[str, str]:
    """What tells a worker of it."""
    return {BASE_DIR: _folder} if _folder else {}


def is_outside(path: str | os.PathLike[str]) -> bool:
    """Never, if there is no folder."""
    return not os.path.abspath(path).startswith(f"{_folder}/")


def absolute(path: str | os.PathLike[str]) -> str:
    """A path that reaches the folder through a symbolic link is spelled as the folder is."""
    whole = Path(os.path.abspath(path))
    if _folder and is_outside(whole):
        for parent in (whole, *whole.parents):
            if os.path.realpath(parent) == _folder:
                return str(_folder / whole.relative_to(parent))
    return str(whole)


def relative(path: str) -> str:
    """A path outside the folder stays as it is."""
    return path.removeprefix(f"{_folder}/") if _folder else path


def resolved(path: str) -> str:
    return os.path.join(_folder, path) if _folder and path else path


set_base_dir(os.environ.get(BASE_DIR))
