"""Content hashes of compilers, cheap enough to take on every run."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from tritonpipe.model.digest import digest, digest_bytes
from tritonpipe.model.files import write_atomically
from tritonpipe.toolchains.environment import toolchain_folder
from tritonpipe.toolchains.toolchain import WORKER_FOLDER

_LARGE_FILE_BYTES = 4 << 20


def file_digest(path: Path) -> str:
    """The hash of a file's content, or `missing`. A large file is read once for each change."""
    try:
        status = path.stat()
        if status.st_size < _LARGE_FILE_BYTES:
            return digest_bytes(path.read_bytes())
        # Unlike the mtime, the ctime cannot be set back.
        state = digest(str(path), status.st_ino, status.st_size, status.st_ctime_ns)
        return _remembered_digest(path, toolchain_folder() / "digests" / state)
    except OSError:
        return "missing"


def files_digest(paths: Iterable[Path]) -> str:
    return digest([(path.name, file_digest(path)) for path in sorted(paths, key=str)])


@cache
def worker_digest() -> str:
    """The code that drives the compilers decides their results too."""
    return files_digest(WORKER_FOLDER.rglob("*.py"))


def _remembered_digest(path: Path, note: Path) -> str:
    with suppress(OSError):
        if remembered := note.read_text():
            return remembered
    import mmap

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        result = digest_bytes(memoryview(content))
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(note, result.encode())
    return result
