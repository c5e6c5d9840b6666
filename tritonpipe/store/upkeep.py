"""Measuring and shrinking the store."""

import shutil
import time
from collections import Counter
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

from tritonpipe.store.leases import oldest_lease
from tritonpipe.store.records import Record
from tritonpipe.store.store import Store, read_entry


class Usage(NamedTuple):
    results: int
    bytes: int


class _File(NamedTuple):
    last_used: float
    size: int
    path: Path

    @property
    def section(self) -> str:
        return self.path.parent.parent.name


def usage(store: Store) -> Usage:
    files = _files(store)
    results = sum(file.section == "results" for file in files)
    return Usage(results, sum(file.size for file in files))


def clear(store: Store) -> None:
    """Removes the store's own folder, and nothing else that the cache folder may hold."""
    if oldest_lease(store) < inf:
        prune(store, max_bytes=0)
    else:
        with suppress(FileNotFoundError):
            shutil.rmtree(store.folder)


def prune(store: Store, max_bytes: int | None = None, max_age_seconds: float | None = None) -> None:
    """Removes the files that nothing uses, then what was used longest ago until the limits hold.

    What a run that is still going has used stays, whatever the limits.
    """
    now = time.time()
    spared_since = min(oldest_lease(store), now)
    files = _files(store)
    blobs = {file.path: file for file in files if file.section == "blobs"}
    entries = {file: _blobs_of(file, store) for file in sorted(files) if file.section != "blobs"}
    uses = Counter(path for paths in entries.values() for path in paths)
    total = sum(file.size for file in files)
    total -= sum(_remove(blob, spared_since) for blob in blobs.values() if not uses[blob.path])
    # Results cannot be found without the lists of what stages read, so those go last.
    for entry in sorted(entries, key=lambda file: file.section == "reads"):
        too_old = max_age_seconds is not None and now - entry.last_used > max_age_seconds
        too_large = max_bytes is not None and total > max_bytes
        if (too_old or too_large) and entry.last_used < spared_since:
            uses.subtract(entries[entry])
            freed = [blobs[path] for path in entries[entry] if not uses[path] and path in blobs]
            total -= sum(_remove(file, spared_since) for file in (entry, *freed))


def _files(store: Store) -> list[_File]:
    files = []
    for path in store.folder.glob("*/*/*"):
        with suppress(FileNotFoundError):
            status = path.stat()
            files.append(_File(status.st_mtime, status.st_size, path))
    return files


def _blobs_of(entry: _File, store: Store) -> set[Path]:
    record = read_entry(str(entry.path), Record) if entry.section == "results" else None
    return {Path(store.path(blob)) for blob in record.files.values()} if record else set()


def _remove(file: _File, spared_since: float) -> int:
    """A run may have used it since it was listed."""
    with suppress(FileNotFoundError):
        if file.path.stat().st_mtime >= spared_since:
            return 0
        file.path.unlink()
    return file.size
