"""Content hashes of compilers and of our own code, cheap enough to take on every run."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from tritonpipe.model.digest import digest, digest_bytes
from tritonpipe.model.files import mapped, write_atomically
from tritonpipe.toolchains.environment import names_paths, toolchain_folder
from tritonpipe.worker.rpc.messages import SHARED_CODE, Request

PACKAGE_FOLDER = Path(__file__).parent.parent
_LARGE_FILE_BYTES = 4 << 20
# Bytecode, and headers for building launchers. Neither reaches a kernel.
_SKIPPED_FOLDERS = ("__pycache__", "include")


def file_digest(path: Path) -> str:
    """The hash of a file's content, or `missing`. A large file is read once for each change."""
    try:
        status = path.stat()
        if status.st_size < _LARGE_FILE_BYTES:
            return digest_bytes(path.read_bytes())
        return _remembered(_state(str(path), status), lambda: digest_bytes(mapped(path)))
    except OSError:
        return "missing"


def files_digest(paths: Iterable[Path], root: Path) -> str:
    """The same wherever `root` is."""
    return digest({os.path.relpath(path, root): file_digest(path) for path in paths})


def tree_digest(folder: Path) -> str:
    """Of all the files under a folder. They are read again only when one of them has changed."""
    states = sorted(_states_under(str(folder)))
    return _remembered(states, lambda: files_digest((Path(state[0]) for state in states), folder))


def code_digest(request: Request[Any]) -> str:
    """The code that answers a request decides its result too."""
    return digest(*map(_part_digest, (*SHARED_CODE, *request.code)))


def variables_with_content(env: Mapping[str, str]) -> dict[str, object]:
    """A variable such as `TRITON_PTXAS_PATH` or `TRITON_PLUGIN_PATHS` stands for its files."""
    return {
        name: [value, *map(_path_digest, value.split(os.pathsep))] if names_paths(name) else value
        for name, value in env.items()
    }


def _path_digest(written: str) -> str:
    """A folder counts by the files that lie directly in it."""
    path = Path(written)
    if os.path.isdir(written):
        return files_digest(filter(Path.is_file, path.glob("*")), path)
    return file_digest(path) if os.path.isfile(written) else "missing"


@cache
def _part_digest(part: str) -> str:
    path = PACKAGE_FOLDER / part
    return tree_digest(path) if path.is_dir() else file_digest(path)


def _state(path: str, status: os.stat_result) -> tuple[str, int, int, int]:
    """Unlike the mtime, the ctime cannot be set back."""
    return path, status.st_ino, status.st_size, status.st_ctime_ns


def _states_under(folder: str) -> Iterator[tuple[str, int, int, int]]:
    for entry in os.scandir(folder):
        if entry.is_file():
            yield _state(entry.path, entry.stat())
        elif entry.is_dir() and entry.name not in _SKIPPED_FOLDERS:
            yield from _states_under(entry.path)


def _remembered(state: object, compute: Callable[[], str]) -> str:
    note = toolchain_folder() / "digests" / digest(state)
    with suppress(OSError):
        if remembered := note.read_text():
            return remembered
    result = compute()
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(note, result.encode())
    return result
