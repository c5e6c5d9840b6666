"""Notes the files, folders and environment variables on which a run of Python depends."""

from __future__ import annotations

import itertools
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any

from tritonpipe.model.installed import installed_package, is_installed
from tritonpipe.worker.rpc.messages import Observed

# Nobody edits these in place, and they are large. Their versions are part of every key that counts.
_FRAMEWORKS = (
    "torch",
    "torchgen",
    "triton",
    "numpy",
    "sympy",
    "mpmath",
    "_pytest",
    "pluggy",
    "iree",
)
_OWN_FOLDER = os.path.join(Path(__file__).parents[1], "")
# These only pass on a request for the environment.
_INTERMEDIARIES = (__name__, "os", "collections.abc", "copy")

_active: list[Reads] = []
_this_thread = threading.local()


def is_users(path: str) -> bool:
    """Whether code is the user's own, and neither a library's nor generated."""
    return not (is_installed(path) or path.startswith((_OWN_FOLDER, "<")))


def is_framework(path: str) -> bool:
    """Whether a file belongs to Python, to tritonpipe, or to the frameworks under a kernel."""
    package = installed_package(path)
    if package is None:
        return not is_users(path)
    return package in (*_FRAMEWORKS, "tritonpipe") or package.endswith(("-info", ".libs"))


class Reads:
    """What was read while `watching`."""

    def __init__(self) -> None:
        self._files: set[str] = set()
        self._folders: set[str] = set()
        self._variables: set[str] = set()
        self._listed_variables = self._searched_import_path = False
        self._copying_lines: set[tuple[str, int]] = set()
        self._transient = (os.path.join(tempfile.gettempdir(), ""), "/proc/", "/sys/", "/dev/")
        self._home = os.path.expanduser("~/")

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hooks()
        _active.append(self)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
            _active.remove(self)

    def file(self, path: Any) -> None:
        if name := self._relevant(path):
            self._files.add(name)

    def beside_and_above(self, path: str, *names: str) -> None:
        """For files that are searched for upwards, and matter wherever they appear."""
        for folder, name in itertools.product(Path(path).parents, names):
            self.file(folder / name)

    def observed(self) -> Observed:
        return Observed(
            tuple(filter(_is_file_or_missing, sorted(self._files))),
            tuple(sorted(self._folders)),
            tuple(sorted(self._variables)),
            self._listed_variables,
            self._searched_import_path,
        )

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> None:
        """Finds nothing. A file that appears in one of these places would change the import."""
        self._searched_import_path |= path is None
        _notify(Reads.on_import, name.rpartition(".")[2], path or sys.path)

    def on_import(self, name: str, folders: Sequence[str]) -> None:
        for folder in filter(is_users, map(os.path.abspath, folders)):
            stem = os.path.join(folder, name)
            self.file(stem + ".py")
            self.file(os.path.join(stem, "__init__.py"))

    def on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & os.O_ACCMODE != os.O_WRONLY:
                self.file(arguments[0])
        elif (name := self._relevant(arguments[0] or ".")) and not _asked_by_tooling():
            self._folders.add(name)

    def on_stat(self, path: Any = None, *_: Any) -> None:
        if not _asked_by_tooling():
            self.file(path)

    def on_variable(self, _: Any, name: Any) -> None:
        if _line_asking_environment() not in self._copying_lines:
            self._variables.add(os.fsdecode(name))

    def on_all_variables(self, _: Any) -> None:
        """The user's code may be looking for any name. torch and the like only hand a copy on."""
        file, line = _line_asking_environment()
        if is_framework(file):
            self._copying_lines.add((file, line))
        else:
            self._listed_variables = True

    def _relevant(self, path: Any) -> str | None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return None
        name = os.path.abspath(os.fsdecode(path))
        if name.startswith(self._home):
            name = os.path.realpath(name)  # The sandbox's home holds links to the real one.
        ignored = name.startswith(self._transient) or name.endswith(".pyc") or is_framework(name)
        return None if ignored else name


@cache
def _install_hooks() -> None:
    """Once for each process, since an audit hook cannot be removed."""
    sys.addaudithook(_audit)
    # None of these raises an audit event.
    os.stat = _watched(os.stat, Reads.on_stat)
    environ: Any = type(os.environ)
    environ.__getitem__ = _watched(environ.__getitem__, Reads.on_variable)
    environ.__iter__ = _watched(environ.__iter__, Reads.on_all_variables)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("open", "os.listdir", "os.scandir"):
        _notify(Reads.on_audit, event, arguments)


def _notify(note: Callable[..., None], *arguments: Any) -> None:
    """Taking a note may itself read files, which are not the user's reads."""
    if not _active or getattr(_this_thread, "is_noting", False):
        return
    _this_thread.is_noting = True
    try:
        note(_active[-1], *arguments)
    finally:
        _this_thread.is_noting = False


def _watched(function: Any, note: Callable[..., None]) -> Any:
    @wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        _notify(note, *args)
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
    while frame.f_back and frame.f_globals.get("__name__") in _INTERMEDIARIES:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _asked_by_tooling() -> bool:
    """The import system and pytest look at whole folders, most of which does not concern them."""
    frame: Any = sys._getframe(1)
    while frame:
        file = frame.f_code.co_filename
        if "importlib" in file or "/model/installed" in file or "/_pytest/" in file:
            return True
        if not is_framework(file):
            return False
        frame = frame.f_back
    return True
