"""What a run of the user's Python would have written, and the note that says so."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from tritonpipe.model.errors import TritonpipeError
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location, display_path
from tritonpipe.model.rules import DIVERTED_WRITES
from tritonpipe.store.store import Store, mark_used
from tritonpipe.worker.writes.log import SHADOW, History

_MOST_LISTED = 10
_ALLOW_PTRACE = "allow ptrace and seccomp, and run it under no debugger or `strace -f`"


class Change(Struct, frozen=True):
    path: str
    change: Literal["created", "changed", "removed"]
    copy: str | None = None
    """What the file came to hold. None for a folder, a link, or a file that was only renamed."""


class Writes(Struct, frozen=True):
    changes: tuple[Change, ...] = ()
    untraced: str = ""
    """Why writes were refused, and not diverted."""

    @classmethod
    def collect(cls, scratch: Path, store: Store) -> "Writes":
        """From a worker's scratch folder, which goes when the worker does."""
        history, shadow = History.of(scratch), str(scratch / SHADOW)
        untraced = "".join(history.untraced)
        if unguarded := "".join(history.unguarded):
            raise TritonpipeError(
                "your Python was not run, since nothing here can keep it from changing files "
                f"(tracing: {untraced}; Landlock: {unguarded})",
                hint=f"{_ALLOW_PTRACE}. Or pass --allow-writes, if its wrong results do no harm",
            )
        gone = (path for path in history.taken if not os.path.lexists(shadow + path))
        changes = [Change(path, "removed") for path in gone]
        changes += _changes_under("/", shadow, history, store) if history.taken else ()
        listed = (
            replace(change, path=os.fsencode(change.path).decode("utf-8", "backslashreplace"))
            for change in changes
            if "/__pycache__" not in change.path
        )
        return cls(tuple(sorted(listed, key=lambda change: change.path)), untraced)

    def claim_copies(self) -> bool:
        """Whether they are all still in the store."""
        copies = [change.copy for change in self.changes if change.copy]
        for copy in copies:
            mark_used(copy)
        return all(map(os.path.exists, copies))

    def notes(self, source: str) -> tuple[Finding, ...]:
        if self.untraced:
            note = Finding(
                rule=DIVERTED_WRITES,
                severity="note",
                location=Location(source),
                message=f"writes were refused, since the process cannot be traced: {self.untraced}",
                details=(
                    "a write fails with PermissionError. Not covered: a file's mode, owner and "
                    "times, /dev/shm, and before Linux 6.2, truncate()",
                ),
                help=f"to have them diverted, {_ALLOW_PTRACE}",
                data={"files": []},
            )
            return (note,)
        files = [
            {"path": display_path(change.path), "change": change.change, "copy": change.copy}
            for change in self.changes
        ]
        return (_note(source, files),) if files else ()


def merged(notes: Iterable[Finding]) -> list[Finding]:
    """A file runs once for each target, and has one note for all that it wrote."""
    others, files = [], dict[str, dict[str, Any]]()
    for note in notes:
        if note.rule == DIVERTED_WRITES and note.data["files"]:
            known = files.setdefault(note.file, {})
            known |= {file["path"]: file for file in note.data["files"]} | known
        else:
            others.append(note)
    return [*others, *(_note(source, list(known.values())) for source, known in files.items())]


def _note(source: str, files: Sequence[dict[str, Any]]) -> Finding:
    lines = [f"would have {file['change']} {file['path']}" for file in files]
    if len(lines) > _MOST_LISTED + 1:
        lines[_MOST_LISTED:] = [
            f"and {len(lines) - _MOST_LISTED:,} more, listed in the JSON report"
        ]
    paths = "1 path" if len(files) == 1 else f"{len(files):,} paths"
    return Finding(
        rule=DIVERTED_WRITES,
        severity="note",
        location=Location(source),
        message=f"writes to {paths} were diverted, and your files are as they were",
        details=tuple(lines),
        help="--out keeps what it wrote, and --allow-writes lets it through",
        data={"files": list(files)},
    )


def _changes_under(folder: str, shadow: str, history: History, store: Store) -> Iterator[Change]:
    os.chmod(shadow + folder, stat.S_IRWXU)
    for entry in os.scandir(shadow + folder):
        path = os.path.join(folder, entry.name)
        original = history.originals.get(path)
        if original != path and not _is_unchanged(entry.path, path):
            change = Change(path, "changed" if os.path.lexists(path) else "created")
            if entry.is_file(follow_symlinks=False) and not original:
                os.chmod(entry.path, stat.S_IRUSR)
                change = Change(path, change.change, store.path(store.put_file(entry.path)))
            yield change
        if entry.is_dir(follow_symlinks=False):
            yield from _changes_under(path, shadow, history, store)


def _is_unchanged(copy: str, real: str) -> bool:
    """SQLite, for one, opens a file for writing even to read it. A copy has the real one's time."""
    if not os.path.lexists(real):
        return False
    states = (
        (found.st_mode, found.st_size, found.st_mtime_ns) for found in map(os.lstat, (copy, real))
    )
    return len(set(states)) == 1
