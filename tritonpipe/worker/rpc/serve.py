"""The worker's loop: one request in, one handler called, one answer out."""

from __future__ import annotations

import errno
import os
import pkgutil
import socket
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from tritonpipe.worker.rpc.channel import Channel
from tritonpipe.worker.rpc.context import Facts, Refusal, TaskContext
from tritonpipe.worker.rpc.messages import Answer, Envelope

_LEAST_FREE_BYTES, _LEAST_FREE_FILES = 16 << 20, 100
_ERRORS_OF_THE_MACHINE = (
    "ENOSPC",
    "EDQUOT",
    "EFBIG",
    "ENOMEM",
    "EMFILE",
    "ENFILE",
    "EAGAIN",
    "EIO",
)
_SHORTAGES = (
    *(os.strerror(getattr(errno, name)).lower() for name in _ERRORS_OF_THE_MACHINE),
    *("bad_alloc", "out of memory", "allocation fail", "could not open", "cannot open"),
    *("could not be opened", "error writing", "failed to write", "io failure"),
)
_handler_named = cache(pkgutil.resolve_name)


def serve(connection: socket.socket) -> None:
    """Each task starts with an empty log."""
    channel = Channel(connection)
    for envelope in channel.envelopes():
        with suppress(OSError):  # A pass may have closed it.
            os.ftruncate(2, 0)
        channel.send(_answer(envelope, channel))


def _answer(envelope: Envelope, channel: Channel) -> Answer[Any]:
    task = TaskContext(
        envelope.inputs,
        Facts(envelope.facts),
        envelope.options,
        envelope.toolchain_folders,
        Path(envelope.folder),
        envelope.seconds,
        channel,
    )
    os.chdir(task.folder)
    started = time.perf_counter()
    try:
        handler = _handler_named(envelope.request.handler)
        started = time.perf_counter()
        answer = Answer(handler(envelope.request, task), outcome=task.outcome)
    except Exception as error:
        refusal = _as_refusal(error)
        repeatable = refusal.repeatable and refusal.is_explained and not _names_shortage(refusal)
        answer = Answer(failure=refusal.failure, outcome=refusal.outcome, repeatable=repeatable)
    if _is_nearly_full(task.folder):
        answer = _on_a_full_disk(answer)
    return replace(
        answer,
        metrics=task.metrics,
        figures=task.figures,
        findings=tuple(task.findings),
        facts_read=tuple(sorted(task.facts.reads)),
        observed=task.observed,
        seconds=time.perf_counter() - started,
    )


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    message = f"{type(error).__name__}: {error}".splitlines()[0]
    log = "" if isinstance(error, (OSError, MemoryError)) else traceback.format_exc()
    return Refusal(message, outcome="crashed", log=log, repeatable=False)


def _names_shortage(refusal: Refusal) -> bool:
    """Compilers report a fault of the machine as they report a bad kernel."""
    return any(words in str(refusal.failure).lower() for words in _SHORTAGES)


def _is_nearly_full(folder: Path) -> bool:
    """A tool that ran out of room has since removed its files, so some is free again."""
    disk = os.statvfs(folder)
    few_bytes = disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES
    return bool(few_bytes or (disk.f_files and disk.f_favail < _LEAST_FREE_FILES))


def _on_a_full_disk(answer: Answer[Any]) -> Answer[Any]:
    """A tool may have had no room to say so. Even a success may lack a part of its log."""
    failure = answer.failure
    if failure and not failure.location:
        failure = replace(failure, help="the temporary folder is full: free space, or set TMPDIR")
    return replace(answer, failure=failure, repeatable=False)
