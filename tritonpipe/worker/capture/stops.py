"""Where and why a user's Python stopped."""

from __future__ import annotations

import inspect
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tritonpipe.model.location import Location
from tritonpipe.worker.bundle.unavailable import NeedsNewerRelease
from tritonpipe.worker.capture.absent import Absent
from tritonpipe.worker.capture.messages import Cause, Stop
from tritonpipe.worker.capture.native import failed_library
from tritonpipe.worker.reads import is_framework, is_users

# A forked process keeps our stand-ins. One started through these modules begins without them.
_FRESH_PROCESSES = ("multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver")
_LAST_LINES = 5


class TimedOut(KeyboardInterrupt):
    """Neither `except Exception` nor pytest carries on after this."""


class LaunchError(TypeError):
    """A launch's arguments or grid are such that Triton's JIT would refuse them."""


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


def describe(error: BaseException, path: str, standard_error: Path, last_sought: str) -> Stop:
    if error.__cause__ and type(error).__module__.startswith("_pytest"):
        error = error.__cause__
    if library := failed_library(error):
        return Stop(_message(error), _place(error) or Location(path), "native", library)
    missing = _missing(error, last_sought)
    return Stop(
        message=_message(error),
        location=_place(error) or Location(path),
        cause="triton" if missing.partition(".")[0] == "triton" else _cause(error),
        missing=missing,
        printed=tuple(_last_lines(standard_error)) if isinstance(error, SystemExit) else (),
    )


def _missing(error: BaseException, last_sought: str) -> str:
    """The module that was not found, or the member that one of Triton's modules lacks."""
    if isinstance(error, ModuleNotFoundError):
        return error.name or ""
    member = ""
    if isinstance(error, ImportError) and error.name:
        member = last_sought if last_sought.rpartition(".")[0] == error.name else error.name
    elif isinstance(error, AttributeError) and inspect.ismodule(getattr(error, "obj", None)):
        member = f"{error.obj.__name__}.{error.name}"  # type: ignore[attr-defined]
    return member if member.partition(".")[0] == "triton" else ""


def _last_lines(path: Path) -> list[str]:
    lines = path.read_text("utf-8", "replace").splitlines()
    return list(filter(None, map(str.strip, lines)))[-_LAST_LINES:]


def _message(error: BaseException) -> str:
    if isinstance(error, (TimedOut, NotCompiled, NeedsNewerRelease)):
        return str(error)
    if isinstance(error, SystemExit):
        return f"it called exit({error.code!r})"
    if type(error).__name__ == "FixtureLookupError":  # Its own text is a tuple of objects.
        return f"pytest cannot find the fixture '{vars(error)['argname']}'"
    words = error.msg if isinstance(error, SyntaxError) else str(error)
    kind = TypeError if isinstance(error, LaunchError) else type(error)
    return ": ".join(filter(None, [kind.__name__, words.strip().partition("\n")[0]]))


def _place(error: BaseException) -> Location | None:
    """The innermost line that the user wrote, or else one in a library that they use."""
    if isinstance(error, SyntaxError) and error.filename:
        return Location(error.filename, error.lineno or 0, max(error.offset or 0, 0))
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_users(frame.filename)]
    own = own or [frame for frame in frames if not is_framework(frame.filename)]
    return Location(own[-1].filename, own[-1].lineno or 0) if own else None


def _cause(error: BaseException) -> Cause:
    has_spawned = any(name in sys.modules for name in _FRESH_PROCESSES)
    if isinstance(error, TimedOut):
        # A pool replaces each process that fails for want of a device, and so never ends.
        return "processes" if has_spawned and "multiprocessing.pool" in sys.modules else "time"
    if isinstance(error, NeedsNewerRelease):
        return "newer"
    if isinstance(error, NotCompiled):
        return "triton" if isinstance(error, WrongTriton) else "asm"
    if isinstance(error, (OSError, MemoryError)):
        return "system"
    if isinstance(error, TypeError) and Absent.__name__ in str(error):
        return "absent"
    if isinstance(error, TypeError) and "got an unexpected keyword" in str(error):
        decorators = ("autotune(", "jit(", "Config.__init__(", "Autotuner.__init__(")
        return "triton" if str(error).startswith(decorators) else "other"
    if isinstance(error, LaunchError):
        return "launch"
    if isinstance(error, ImportError):
        return "import"
    if has_spawned:
        return "processes"
    return "exit" if isinstance(error, SystemExit) else "other"
