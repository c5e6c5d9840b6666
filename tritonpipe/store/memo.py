"""Answers that hold for as long as some files and environment variables stay as they were.

Loading a kernel's module is one: only running it shows which files it depends on.
"""

import os
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from tritonpipe.model.digest import digest
from tritonpipe.store.store import Store, decoded
from tritonpipe.toolchains.fingerprint import file_digest
from tritonpipe.toolchains.toolchain import import_path
from tritonpipe.worker.rpc.messages import Observed

T = TypeVar("T")


class Dependencies(Struct, frozen=True):
    """Hashes by path and by variable. A file that is missing counts too."""

    files: dict[str, str] = {}
    variables: dict[str, str] = {}
    folders: dict[str, str] = {}
    """Hashes of the names in them."""
    variable_names: str = ""
    """A hash of all the names in the environment, if they matter."""
    import_path: str = ""
    """Likewise, a hash of `sys.path`."""
    untracked: bool = False
    """Whether there were other inputs too, so that the answer never holds."""

    @classmethod
    def of(cls, observed: Observed) -> "Dependencies":
        """As they are now."""
        return cls(
            {path: _state_of(path) for path in observed.files},
            {name: digest(os.environ.get(name)) for name in observed.variables},
            {path: digest(names_in(path)) for path in observed.folders},
            digest(sorted(os.environ)) if observed.listed_variables else "",
            digest(import_path()) if observed.searched_import_path else "",
            observed.untracked,
        )

    def changed(self) -> list[str]:
        """The files, folders and variables that are no longer as they were."""
        if self.untracked:
            return ["perhaps an input that cannot be tracked"]
        files, folders, variables = tuple(self.files), tuple(self.folders), tuple(self.variables)
        wholes = map(bool, (self.variable_names, self.import_path))
        now = self.of(Observed(files, folders, variables, *wholes))
        before, after = (state._by_name() for state in (self, now))
        return [name for name in before if before[name] != after[name]]

    def _by_name(self) -> dict[str, str]:
        folders = {f"{path}/": state for path, state in self.folders.items()}
        wholes = {"the environment": self.variable_names, "the import path": self.import_path}
        return self.files | folders | self.variables | wholes


def _state_of(path: str) -> str:
    """A file's hash, or what else is there. Reading a pipe, to hash it, would never end."""
    if os.path.isfile(path):
        state = file_digest(Path(path))
    else:
        state = "folder" if os.path.isdir(path) else "other" if os.path.exists(path) else "missing"
    return digest(state, os.fsencode(os.readlink(path))) if os.path.islink(path) else state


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
    if memo is None or memo.dependencies.changed():
        return None
    return decoded(memo.value, shape)


def installed_distributions() -> list[str]:
    """The names of the installed packages' records, which tell their versions."""
    # Importing setuptools puts the packages that it carries on the path.
    folders = (folder for folder in import_path() if not folder.endswith("/_vendor"))
    listings = map(names_in, dict.fromkeys(folders))
    return [name for names in listings for name in names if name.endswith(("-info", ".pth"))]
