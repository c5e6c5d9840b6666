"""Reading users' files, and writing files that are never seen half-written."""

import mmap
import os
from pathlib import Path

from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location

MAX_FILE_MIB = 64


def read_text(path: Path, named_at: Location | None = None, max_mib: int = MAX_FILE_MIB) -> str:
    """A user's UTF-8 file, without its BOM and with plain newlines."""
    try:
        if path.stat().st_size > max_mib << 20:
            raise InputError(f"the file is larger than {max_mib} MiB", Location(str(path)))
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {Location(str(path))}: {error.strerror}", named_at) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            "the file is not UTF-8", Location(str(path), line), "save it as UTF-8"
        ) from None


def mapped(path: Path | str) -> memoryview:
    """The content of a file that may be larger than memory."""
    with open(path, "rb") as file:
        is_empty = not os.fstat(file.fileno()).st_size
        return memoryview(b"" if is_empty else mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))


def write_atomically(
    path: Path | str, content: bytes | memoryview, mode: int | None = None
) -> None:
    """Readers see the old file or the new one, whenever this process dies."""
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.draft")
    try:
        with open(draft, "wb") as file:
            file.write(content)
        if mode is not None:
            os.chmod(draft, mode)
        os.replace(draft, path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise
