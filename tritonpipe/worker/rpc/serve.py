"""The worker's loop: one request in, one handler called, one answer out."""

from __future__ import annotations

import errno
import os
import pkgutil
import socket
import time
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from tritonpipe.worker.rpc.channel import Channel
from tritonpipe.worker.rpc.context import Facts, Refusal, TaskContext
from tritonpipe.worker.rpc.messages import Answer, Envelope


def serve(connection: socket.socket) -> None:
    channel = Channel(connection)
    for envelope in channel.envelopes():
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
        handler = pkgutil.resolve_name(envelope.request.handler)
        started = time.perf_counter()
        answer = Answer(handler(envelope.request, task), outcome=task.outcome)
    except Exception as error:
        refusal = _as_refusal(error)
        repeatable = refusal.repeatable and not _disk_was_full(refusal)
        answer = Answer(failure=refusal.failure, outcome=refusal.outcome, repeatable=repeatable)
    return replace(
        answer,
        metrics=task.metrics,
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


def _disk_was_full(refusal: Refusal) -> bool:
    """Compilers report this as they report a bad kernel, so only their words tell."""
    words = str(refusal.failure)
    return any(os.strerror(code) in words for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
