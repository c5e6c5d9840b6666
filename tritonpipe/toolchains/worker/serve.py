"""The worker's loop: one JSON line in, one handler called, one JSON line out."""

from __future__ import annotations

import errno
import importlib
import json
import os
import socket
import time
import traceback
from pathlib import Path
from typing import Any

from .protocol import Facts, Input, Refusal, Request


def serve(channel: socket.socket) -> None:
    for line in channel.makefile("rb"):
        channel.sendall(json.dumps(_answer(json.loads(line))).encode() + b"\n")


def _answer(task: dict[str, Any]) -> dict[str, Any]:
    folder = Path(task["folder"])
    inputs = [
        Input(**{**each, "files": {role: Path(path) for role, path in each["files"].items()}})
        for each in task["inputs"]
    ]
    request = Request(task["arguments"], Facts(task["facts"]), inputs, folder)
    module, function = task["handler"].split(":")
    os.chdir(folder)
    started = time.perf_counter()
    try:
        handler = getattr(importlib.import_module(module, __package__), function)
        started = time.perf_counter()
        ending = {"value": handler(request), "outcome": request.outcome}
    except Exception as error:
        refusal = _as_refusal(error)
        ending = {
            "failure": refusal.failure,
            "outcome": refusal.outcome,
            "repeatable": refusal.repeatable and not _disk_was_full(refusal),
        }
    return {
        "files": request.files,
        "metrics": request.metrics,
        "findings": request.findings,
        "reads": sorted(request.facts.reads),
        "seconds": time.perf_counter() - started,
        **ending,
    }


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
