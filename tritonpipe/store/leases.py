"""Lets pruning tell which runs are using the store, and since when."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from math import inf

from tritonpipe.store.store import Store


@contextmanager
def lease(store: Store) -> Iterator[None]:
    """The system drops the lock however the process ends. Nobody prunes a read-only store."""
    path = store.folder / "leases" / os.urandom(8).hex()
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            # It is locked before it has its name, or it could be taken for an abandoned one.
            draft = path.with_suffix(".draft")
            fcntl.flock(stack.enter_context(draft.open("wb")), fcntl.LOCK_EX)
            draft.rename(path)
            stack.callback(path.unlink, missing_ok=True)
        yield


def oldest_lease(store: Store) -> float:
    """When the oldest run that is still going began, or infinity. Removes abandoned leases."""
    oldest = inf
    for path in store.folder.glob("leases/*"):
        with suppress(FileNotFoundError), path.open("rb") as file:
            try:
                if not path.suffix:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    path.unlink()
            except BlockingIOError:
                oldest = min(oldest, os.fstat(file.fileno()).st_mtime)
    return oldest
