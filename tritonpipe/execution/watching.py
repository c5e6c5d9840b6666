"""Waits for the files behind a run to change."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from tritonpipe.model.digest import digest
from tritonpipe.store.memo import names_in
from tritonpipe.toolchains.fingerprint import file_digest

_SECONDS_BETWEEN_LOOKS = 0.2


class Watcher:
    """Compares content as the cache does, so it works on network folders and with any editor."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._seen: dict[str, str] = {}
        self.add(paths)

    def add(self, paths: Iterable[str]) -> None:
        self._seen = _states(set(paths) - self._seen.keys()) | self._seen

    def saves(self) -> Iterator[None]:
        """Yields at once, and then after each change, even one made while the caller worked."""
        while True:
            yield
            before, now = self._seen, _states(self._seen)
            # An editor may save in two steps, so wait until the files hold still.
            while now == self._seen or now != before:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
                before, now = now, _states(self._seen)
            self._seen = now


def _states(paths: Iterable[str]) -> dict[str, str]:
    return {
        path: digest(names_in(path)) if os.path.isdir(path) else file_digest(Path(path))
        for path in paths
    }
