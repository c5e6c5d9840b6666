"""The cache folder. Every file in it is written atomically and checked when it is read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from tritonpipe.model.base_dir import base_dir
from tritonpipe.model.digest import digest_bytes
from tritonpipe.model.errors import TritonpipeError
from tritonpipe.model.files import mapped, write_atomically
from tritonpipe.model.portable import local, portable
from tritonpipe.worker.rpc.messages import File

T = TypeVar("T")

FORMAT_VERSION = 1

Section = Literal["results", "reads", "history", "memos"]
_ENCODER = msgspec.msgpack.Encoder()
_CHECKSUM_LENGTH = len(digest_bytes(b""))


class Blob(Struct, frozen=True, array_like=True):
    """A stored file."""

    digest: str
    suffix: str


class Store:
    """A damaged or missing entry reads as absent, so the work is done again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute() / f"v{FORMAT_VERSION}"
        self._root = str(self.folder)

    def path(self, blob: Blob) -> str:
        return f"{self._root}/blobs/{blob.digest[0]}/{blob.digest}{blob.suffix}"

    def put(self, file: File) -> Blob:
        blob = Blob(digest_bytes(file.content), file.suffix)
        # Read-only, since the report gives these paths to people who may want to edit the IR.
        self._write(self.path(blob), file.content, mode=0o444)
        return blob

    def put_file(self, path: str) -> Blob:
        content = mapped(path)
        blob = Blob(digest_bytes(content), "")
        self._write(self.path(blob), content, mode=0o444)
        return blob

    def get(self, blob: Blob) -> File | None:
        content = _read(self.path(blob), is_use=True)
        if content is None or digest_bytes(content) != blob.digest:
            return None
        return File(blob.suffix, content)

    def save(self, section: Section, key: str, value: object) -> None:
        content = portable(_ENCODER.encode(value), _ENCODER)
        self._write(self._entry(section, key), digest_bytes(content).encode() + content)

    def load(self, section: Section, key: str, shape: type[T]) -> T | None:
        return read_entry(self._entry(section, key), shape, is_use=True)

    def _entry(self, section: Section, key: str) -> str:
        # A run with no base directory could not read what another has stored with one.
        return f"{self._root}/{section}/{key[0]}/{key}{'-portable' if base_dir() else ''}"

    def _write(self, path: str, content: bytes | memoryview, mode: int | None = None) -> None:
        try:
            try:
                write_atomically(path, content, mode)
            except (FileNotFoundError, NotADirectoryError):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                write_atomically(path, content, mode)
        except OSError as error:
            raise TritonpipeError(
                f"cannot write to the cache folder {self.folder.parent}: {error.strerror}",
                hint="choose another with --cache-dir, or free space with `tritonpipe cache prune`",
            ) from None


def mark_used(file: str | int) -> None:
    """Pruning goes by the time of last use, and spares what a run that is going has used."""
    with suppress(OSError):
        os.utime(file)


def read_entry(path: str, shape: type[T], is_use: bool = False) -> T | None:
    stored = _read(path, is_use) or b""
    checksum, content = stored[:_CHECKSUM_LENGTH], stored[_CHECKSUM_LENGTH:]
    if checksum != digest_bytes(content).encode():
        return None
    return decoded(local(content), shape)


def decoded(content: bytes | msgspec.Raw, shape: type[T]) -> T | None:
    """None for content of another shape, as another version of tritonpipe may have stored."""
    try:
        return msgspec.msgpack.decode(content, type=shape)
    except msgspec.DecodeError:
        return None


def _read(path: str, is_use: bool) -> bytes | None:
    """A rerun does little else, and a file object would double its cost."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            if is_use:
                mark_used(descriptor)
            return os.read(descriptor, os.fstat(descriptor).st_size)
        finally:
            os.close(descriptor)
    return None
