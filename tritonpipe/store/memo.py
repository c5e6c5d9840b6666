"""Answers that hold for as long as some files and environment variables stay as they were.

Loading a kernel's module is one: only running it shows which files it depends on.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from tritonpipe.model.digest import digest
from tritonpipe.store.store import Store, decoded
from tritonpipe.toolchains.fingerprint import file_digest

T = TypeVar("T")


class Dependencies(Struct, frozen=True):
    """Hashes by path and by variable. A file that is missing counts too."""

    files: dict[str, str] = {}
    variables: dict[str, str] = {}
    folders: dict[str, str] = {}
    """Hashes of the names in them."""
    variable_names: str = ""
    """A hash of all the names in the environment, if they matter."""

    @classmethod
    def now(
        cls,
        files: Iterable[str] = (),
        variables: Iterable[str] = (),
        folders: Iterable[str] = (),
        variable_names: bool = False,
    ) -> "Dependencies":
        return cls(
            {path: file_digest(Path(path)) for path in files},
            {name: digest(os.environ.get(name)) for name in variables},
            {path: digest(names_in(path)) for path in folders},
            digest(sorted(os.environ)) if variable_names else "",
        )

    def unchanged(self) -> bool:
        return self == self.now(self.files, self.variables, self.folders, bool(self.variable_names))


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


class _Memo(Struct, frozen=True):
    dependencies: Dependencies
    value: msgspec.Raw


def remember(store: Store, key: str, value: object, dependencies: Dependencies) -> None:
    store.save("memos", key, _Memo(dependencies, msgspec.Raw(msgspec.msgpack.encode(value))))


def recall(store: Store, key: str, shape: type[T]) -> T | None:
    memo = store.load("memos", key, _Memo)
    if memo is None or not memo.dependencies.unchanged():
        return None
    return decoded(memo.value, shape)
