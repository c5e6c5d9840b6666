"""Puts this process under a tracer, or as near to that as the machine allows."""

from __future__ import annotations

import gc
import io
import os
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from tritonpipe.model.failure import Failure
from tritonpipe.worker.rpc.context import Refusal
from tritonpipe.worker.rpc.messages import Answer
from tritonpipe.worker.writes import landlock, tracer
from tritonpipe.worker.writes.diversion import Diversion
from tritonpipe.worker.writes.linux import error
from tritonpipe.worker.writes.log import SHADOW, Log, NoRoom
from tritonpipe.worker.writes.syscalls import install_filter

Answerer = Callable[[Answer[None]], None]


def guard_files(scratch: str, answer: Answerer) -> None:
    """From here on, nothing outside `scratch` changes. Call it before any thread is started.

    If the tracer cannot go on, it gives `answer` the task's answer, and the process is killed.
    """
    scratch = os.path.realpath(scratch)
    log = Log(scratch)
    # The kernel would write a core file to the working folder.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        _continue_traced(scratch, log, answer)
    except OSError as untraced:
        log.add("untraced", str(untraced.strerror))
        try:
            landlock.refuse_writes_outside(scratch)
        except OSError as unguarded:
            log.add("unguarded", str(unguarded.strerror))
            raise Refusal("its writes cannot be stopped", repeatable=False) from None
    else:
        # This path exists only if diversion works, and nothing of the user's may run if not.
        os.close(os.open(os.path.join(scratch, SHADOW, "dev/null"), os.O_WRONLY))


def flush_open_files() -> None:
    """Python does this as it exits, but a worker is killed."""
    for found in gc.get_objects():
        if type(found) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                found.flush()


def _continue_traced(scratch: str, log: Log, answer: Answerer) -> None:
    """Returns in a child, since many systems let a process trace only its descendants."""
    reader, writer = os.pipe()
    if child := os.fork():
        _trace(child, writer, Diversion(scratch, log, child), answer)
    os.close(writer)
    (refusal,) = os.read(reader, 1)
    os.close(reader)
    if refusal:
        raise error(refusal)
    install_filter()


def _trace(child: int, verdict: int, diversion: Diversion, answer: Answerer) -> NoReturn:
    """Ends as the child does, so that the supervisor need not know of it."""
    code = 1
    try:
        gc.freeze()
        try:
            tracer.attach(child)
        except OSError as refusal:
            os.write(verdict, bytes([refusal.errno or 1]))
            status = os.waitpid(child, 0)[1]
        else:
            os.write(verdict, b"\0")
            status = tracer.Tracer(diversion).run(child)
        if (code := os.waitstatus_to_exitcode(status)) < 0:
            with suppress(OSError):
                signal.signal(-code, signal.SIG_DFL)
            os.kill(os.getpid(), -code)
    except Exception as failure:
        words = str(failure) if isinstance(failure, NoRoom) else f"its tracer failed: {failure!r}"
        answer(Answer(outcome="killed", failure=Failure(words), repeatable=False))
    finally:
        os._exit(code)
