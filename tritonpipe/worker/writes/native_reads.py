"""Adds what the tracer saw being read, by native code too, to what Python's own hooks saw."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tritonpipe.model.installed import is_installed
from tritonpipe.worker.reads import Reads
from tritonpipe.worker.writes.log import History

# The loader and the C library read these.
_SYSTEM = (
    *("/lib", "/bin/", "/sbin/", "/usr/lib", "/usr/bin/", "/usr/sbin/", "/usr/local/lib"),
    *("/usr/share/locale", "/etc/ld.so", os.path.join(sys.base_prefix, "lib/")),
    os.path.join(os.path.dirname(sys.executable), "python"),
)


@contextmanager
def watching_native_code(reads: Reads, scratch: str) -> Iterator[None]:
    listed_before = History.of(scratch).listed
    try:
        with reads.watching():
            yield
    finally:
        history = History.of(scratch)
        for path in filter(_may_be_data, history.opened | (history.looked - reads.ignored)):
            reads.file(path)
        for path in filter(_may_be_data, history.listed - listed_before - reads.listings):
            reads.folder(path)
        # With no tracer, nothing is known of what native code read.
        reads.untracked |= not history.opened


def _may_be_data(path: str) -> bool:
    return not (path.startswith(_SYSTEM) or is_installed(path))
