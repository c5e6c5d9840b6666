"""Where and why a user's Python stopped."""

from __future__ import annotations

import re
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .absent import Absent
from .reads import is_installed, is_settled

_MISSING_FROM_TRITON = re.compile(r"(module|named|from) 'triton\b")
# A forked process keeps our stand-ins. One started through these modules begins without them.
_FRESH_PROCESSES = ("multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver")
_LAST_LINES = 5


class TimedOut(KeyboardInterrupt):
    """Neither `except Exception` nor pytest carries on after this."""


class NotCompiled(Exception):
    """The script read a kernel's IR, and the compiler could not make it."""


class WrongTriton(NotCompiled):
    """This Triton has no back end for the script's target."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def expire(*_: Any) -> None:
        raise TimedOut(f"timed out after {seconds:g} s")

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def describe(error: BaseException, path: str, standard_error: Path) -> dict[str, Any]:
    """The JSON form of `sources.python.Stop`."""
    if error.__cause__ and type(error).__module__.startswith("_pytest"):
        error = error.__cause__
    return {
        "message": _message(error),
        "location": _place(error) or {"file": path},
        "cause": _cause(error),
        "module": error.name or "" if isinstance(error, ModuleNotFoundError) else "",
        "printed": _last_lines(standard_error) if isinstance(error, SystemExit) else [],
    }


def _last_lines(path: Path) -> list[str]:
    lines = path.read_text("utf-8", "replace").splitlines()
    return list(filter(None, map(str.strip, lines)))[-_LAST_LINES:]


def _message(error: BaseException) -> str:
    if isinstance(error, (TimedOut, NotCompiled)):
        return str(error)
    if isinstance(error, SystemExit):
        return f"it called exit({error.code!r})"
    words = error.msg if isinstance(error, SyntaxError) else str(error)
    return ": ".join(filter(None, [type(error).__name__, words.strip().partition("\n")[0]]))


def _place(error: BaseException) -> dict[str, Any] | None:
    """The innermost line that the user wrote, or failing that, one in a library of theirs."""
    if isinstance(error, SyntaxError) and error.filename:
        return {
            "file": error.filename,
            "line": error.lineno or 0,
            "column": max(error.offset or 0, 0),
        }
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not is_installed(frame.filename)]
    own = own or [frame for frame in frames if not is_settled(frame.filename)]
    return {"file": own[-1].filename, "line": own[-1].lineno} if own else None


def _cause(error: BaseException) -> str:
    if isinstance(error, TimedOut):
        return "time"
    if isinstance(error, NotCompiled):
        return "triton" if isinstance(error, WrongTriton) else "asm"
    if isinstance(error, (OSError, MemoryError)):
        return "system"
    if isinstance(error, (ImportError, AttributeError)) and _MISSING_FROM_TRITON.search(str(error)):
        return "triton"
    if isinstance(error, TypeError) and Absent.__name__ in str(error):
        return "absent"
    if isinstance(error, TypeError) and "got an unexpected keyword" in str(error):
        decorators = ("autotune(", "jit(", "Config.__init__(", "Autotuner.__init__(")
        return "triton" if str(error).startswith(decorators) else "other"
    if isinstance(error, ImportError):
        return "import"
    if any(name in sys.modules for name in _FRESH_PROCESSES):
        return "processes"
    return "exit" if isinstance(error, SystemExit) else "other"
