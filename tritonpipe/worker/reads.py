"""Notes the files, folders and environment variables on which a run of Python depends."""

from __future__ import annotations

import itertools
import os
import re
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any

from tritonpipe.model.base_dir import base_dir
from tritonpipe.model.installed import in_standard_library, installed_package, is_installed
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
# Inductor names what it writes after a hash, wherever its cache is.
_INDUCTORS_MODULE = re.compile(r"/(\w\w)/c\1\w{49}\.py$")
# These only pass on a request for the environment.
_INTERMEDIARIES = (__name__, "os", "collections.abc", "copy")

# These run programs only to describe the machine.
_ASK_THE_MACHINE = ("platform", "ctypes.util", "uuid")

_active: list[Reads] = []
_this_thread = threading.local()


def is_users(path: str) -> bool:
    """Whether code is the user's own, and neither a library's nor generated."""
    is_generated = path.startswith("<") or _INDUCTORS_MODULE.search(path)
    return not (is_installed(path) or path.startswith(_OWN_FOLDER) or is_generated)


@cache
def is_framework(path: str) -> bool:
    """Whether a file belongs to Python, to tritonpipe, or to the frameworks under a kernel."""
    package = installed_package(path)
    if package is None:
        return not is_users(path)
    return package in (*_FRAMEWORKS, "tritonpipe") or package.endswith(("-info", ".libs"))


class Reads:
    """What was read while `watching`."""

    def __init__(self, keyed_packages: Sequence[str] = ()) -> None:
        """`keyed_packages` search the environment only for variables that the run's key holds."""
        self._keyed_packages = keyed_packages
        self._files: set[str] = set()
        self._folders: set[str] = set()
        self._variables: set[str] = set()
        self._listed_variables = self._searched_import_path = False
        self.untracked = False
        self._copying_lines: set[tuple[str, int]] = set()
        self._transient = _transient_folders(tempfile.gettempdir())
        self.ignored: set[str] = set()
        """What only the import system or pytest asked about."""
        self.listings: Counter[str] = Counter()
        """How often Python listed each folder, for whatever reason."""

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

    def folder(self, path: Any) -> None:
        """The names in it matter."""
        if name := self._relevant(path):
            self._files.add(name)
            self._folders.add(name)

    def beside_and_above(self, path: str, *names: str) -> None:
        """For files that are searched for upwards, and matter wherever they appear."""
        for folder, name in itertools.product(Path(path).parents, names):
            self.file(folder / name)

    def observed(self) -> Observed:
        # A name that is not text cannot be stored, and a pipe cannot be read again.
        lost = {file for file in self._files if not _is_text(file) or _is_pipe(file)}
        # Resolving a path asks about each folder above it. These are there wherever the project is.
        above = set(map(str, Path(base_dir()).parents)) - self._folders
        return Observed(
            tuple(sorted(self._files - lost - above)),
            tuple(sorted(self._folders - lost)),
            tuple(sorted(self._variables)),
            self._listed_variables,
            self._searched_import_path,
            self.untracked or bool(lost),
        )

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> None:
        """Finds nothing. A file that appears in one of these places would change the import."""
        self._searched_import_path |= path is None
        _notify(Reads.on_import, name.rpartition(".")[2], path or sys.path)

    def on_import(self, name: str, folders: Sequence[str]) -> None:
        for folder in filter(is_users, map(os.path.abspath, folders)):
            stem = os.path.join(folder, name)
            self.file(stem)
            self.file(stem + ".py")
            self.file(os.path.join(stem, "__init__.py"))

    def on_open(self, path: Any, _: Any, flags: int) -> None:
        if flags & os.O_ACCMODE != os.O_WRONLY:
            self.file(path)

    def on_listing(self, path: Any) -> None:
        if isinstance(path, int):
            path = os.readlink(f"/proc/self/fd/{path}")
        if not _asked_by_tooling():
            self.folder(path or ".")

    def on_stat(self, path: Any = None, *_: Any) -> None:
        if (name := self._relevant(path)) and name not in self._files:
            (self.ignored if _asked_by_tooling() else self._files).add(name)

    def on_database(self, name: Any) -> None:
        path = os.fsdecode(name).removeprefix("file:").partition("?")[0]
        self.file(path)
        self.file(path + "-wal")

    def on_connection(self, *_: Any) -> None:
        self.untracked = True

    def on_program(self, *_: Any) -> None:
        """It may read anything, the clock and variables included. Compilers' tools do not."""
        self.untracked |= not is_framework(_file_calling_python())

    def on_library(self, *_: Any) -> None:
        """So may the user's own native code. An installed package's counts by its version."""
        self.untracked |= is_users(_file_calling_python())

    def on_variable(self, _: Any, name: Any) -> None:
        if _line_asking_environment() not in self._copying_lines:
            self._variables.add(os.fsdecode(name))

    def on_all_variables(self, _: Any) -> None:
        """The user's code may be looking for any name. torch and the like only hand a copy on."""
        file, line = _line_asking_environment()
        if is_framework(file) or installed_package(file) in self._keyed_packages:
            self._copying_lines.add((file, line))
        else:
            self._listed_variables = True

    def _relevant(self, path: Any) -> str | None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return None
        # After a symbolic link, `..` does not undo the name before it.
        name = os.fsdecode(path)
        plain = os.path.abspath(name)
        name = str(Path(name).absolute()) if ".." in name else plain
        is_device = plain.startswith("/dev/") and not plain.startswith("/dev/shm/")
        ignored = is_device or (plain + "/").startswith(self._transient) or "/__pycache__" in name
        return None if ignored or is_framework(plain) else name


_AUDITED: dict[str, Callable[..., None]] = {
    "open": Reads.on_open,
    "os.listdir": Reads.on_listing,
    "os.scandir": Reads.on_listing,
    "sqlite3.connect": Reads.on_database,
    "socket.connect": Reads.on_connection,
    "ctypes.dlopen": Reads.on_library,
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.posix_spawn"), Reads.on_program),
}


@cache
def _transient_folders(scratch: str) -> tuple[str, ...]:
    return f"{scratch}/", f"{os.path.realpath(scratch)}/", "/proc/", "/sys/"


@cache
def _install_hooks() -> None:
    """Once for each process, since an audit hook cannot be removed."""
    sys.addaudithook(_audit)
    # None of these raises an audit event.
    for name in ("stat", "lstat", "access", "readlink"):
        setattr(os, name, _watched(getattr(os, name), Reads.on_stat))
    environ: Any = type(os.environ)
    environ.__getitem__ = _watched(environ.__getitem__, Reads.on_variable)
    environ.__iter__ = _watched(environ.__iter__, Reads.on_all_variables)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _active and event in _AUDITED:
        if _AUDITED[event] is Reads.on_listing and not isinstance(arguments[0], int):
            _active[-1].listings[os.path.abspath(os.fsdecode(arguments[0] or "."))] += 1
        _notify(_AUDITED[event], *arguments)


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

    for capability in (
        os.supports_dir_fd,
        os.supports_fd,
        os.supports_follow_symlinks,
        os.supports_effective_ids,
    ):
        if function in capability:
            capability.add(watched)
    return watched


def _is_text(path: str) -> bool:
    return os.fsencode(path).decode("utf-8", "replace") == path


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and Path(path).is_fifo()


def _file_calling_python() -> str:
    """Of the nearest caller that is outside the standard library and our stand-ins."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") not in _ASK_THE_MACHINE:
        file = frame.f_code.co_filename
        if not (file.startswith((_OWN_FOLDER, "<frozen")) or in_standard_library(file)):
            break
        frame = frame.f_back
    return frame.f_code.co_filename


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
