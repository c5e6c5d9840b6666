"""Notes the files, folders and environment variables on which a run of Python depends."""

from __future__ import annotations

import itertools
import os
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

# Nobody edits these in place, and they are large. Their versions are part of the memo's key.
_SETTLED_PACKAGES = ("torch", "torchgen", "triton", "numpy", "sympy", "mpmath", "_pytest", "pluggy")
_WORKER_FOLDER = os.path.dirname(os.path.dirname(__file__))
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
# These only pass on a request for the environment.
_GO_BETWEENS = (__name__, "os", "collections.abc", "copy")


def is_installed(path: str) -> bool:
    return "-packages/" in path or path.startswith((_STANDARD_LIBRARY, _WORKER_FOLDER, "<"))


def is_settled(path: str) -> bool:
    if "-packages/" not in path:
        return is_installed(path)
    package = path.rpartition("-packages/")[2].partition("/")[0]
    return package in _SETTLED_PACKAGES or package.endswith(("-info", ".libs"))


class Reads:
    """Watches from its creation until the process ends."""

    def __init__(self) -> None:
        self.files: set[str] = set()
        self.folders: set[str] = set()
        self.variables: set[str] = set()
        self.listed_variables = False
        self._copying_lines: set[tuple[str, int]] = set()
        self._passing = (os.path.join(tempfile.gettempdir(), ""), "/proc/", "/sys/", "/dev/")
        self._home = os.path.expanduser("~/")
        sys.addaudithook(self._audit)
        # None of these raises an audit event.
        os.stat = _watched(os.stat, self._probe)
        environ: Any = type(os.environ)
        environ.__getitem__ = _watched(environ.__getitem__, self._variable)
        environ.__iter__ = _watched(environ.__iter__, self._all_variables)

    def file(self, path: Any) -> None:
        if name := self._relevant(path):
            self.files.add(name)

    def beside_and_above(self, path: str, *names: str) -> None:
        """For files that are searched for upwards, and matter wherever they appear."""
        for folder, name in itertools.product(Path(path).parents, names):
            self.file(folder / name)

    def summary(self) -> dict[str, Any]:
        files = [path for path in sorted(self.files) if _is_file_or_missing(path)]
        return {
            "files": files,
            "folders": sorted(self.folders),
            "variables": sorted(self.variables),
            "listed_variables": self.listed_variables,
        }

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & os.O_ACCMODE != os.O_WRONLY:
            self.file(arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            self._listing(arguments[0] or ".")

    def _listing(self, path: Any) -> None:
        if (name := self._relevant(path)) and not _asked_by_tooling():
            self.folders.add(name)

    def _probe(self, path: Any = None, *_: Any) -> None:
        if not _asked_by_tooling():
            self.file(path)

    def _variable(self, _: Any, name: Any) -> None:
        if _line_asking_environment() not in self._copying_lines:
            self.variables.add(os.fsdecode(name))

    def _all_variables(self, _: Any) -> None:
        """The user's code may be looking for any name. torch and the like only hand a copy on."""
        file, line = _line_asking_environment()
        if is_settled(file):
            self._copying_lines.add((file, line))
        else:
            self.listed_variables = True

    def _relevant(self, path: Any) -> str | None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return None
        name = os.path.abspath(os.fsdecode(path))
        if name.startswith(self._home):
            name = os.path.realpath(name)  # The sandbox's home holds links to the real one.
        ignored = name.startswith(self._passing) or name.endswith(".pyc") or is_settled(name)
        return None if ignored else name


def _watched(function: Any, note: Callable[..., None]) -> Any:
    @wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        note(*args)
        return function(*args, **kwargs)

    for capability in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if function in capability:
            capability.add(watched)
    return watched


def _is_file_or_missing(path: str) -> bool:
    """Reading a pipe again, to hash it, would never end."""
    return os.path.isfile(path) or not os.path.exists(path)


def _line_asking_environment() -> tuple[str, int]:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") in _GO_BETWEENS:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _asked_by_tooling() -> bool:
    """The import system and pytest look at whole folders, most of which does not concern them."""
    frame: Any = sys._getframe(1)
    while frame:
        file = frame.f_code.co_filename
        if "importlib" in file or "/_pytest/" in file:
            return True
        if not is_settled(file):
            return False
        frame = frame.f_back
    return True
