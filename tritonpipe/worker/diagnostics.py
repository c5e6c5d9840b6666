"""From what a compiler printed as it failed, to one line and a place."""

from __future__ import annotations

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.printed_locations import diagnostics_in, frames_in, innermost_user_frame
from tritonpipe.model.rules import COMPILER_WARNING
from tritonpipe.worker.rpc.context import Refusal, TaskContext

_COMPLAINT = re.compile(r"(?:\berror:|LLVM ERROR:|\bfatal +:|\berror +:) *(.+)|(Assertion .+)")
_STACK_FRAME = re.compile(r"^ *#?\d+ +(0x[0-9a-f]+|\S+ +0x[0-9a-f]{8}).*\n", re.MULTILINE)
_DIAGNOSTICS = "MLIR_ENABLE_DIAGNOSTICS"
_MAX_LOG_LINES = 60
_KILLED = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGXFSZ)


@contextmanager
def compiler_errors(task: TaskContext) -> Iterator[None]:
    """Turns the ways in which Triton's stages fail into a `Refusal`."""
    try:
        yield
    except (Refusal, OSError, MemoryError):
        raise
    except subprocess.CalledProcessError as error:
        raise tool_refusal(error) from None
    except Exception as error:
        # A pass that fails raises a bare RuntimeError, and has written the rest to fd 2.
        from_ptxas = type(error).__name__ == "PTXASError"
        log = str(error).rpartition("`ptxas` stderr:")[2] if from_ptxas else task.printed()
        failure = refusal(log, str(error) or type(error).__name__)
        if isinstance(error.__context__, subprocess.CalledProcessError):
            failure.repeatable = error.__context__.returncode not in _KILLED
        raise failure from None


@contextmanager
def compiler_warnings(task: TaskContext) -> Iterator[None]:
    """Has Triton's passes print their warnings, and makes a finding of each."""
    earlier = os.environ.get(_DIAGNOSTICS, "")
    os.environ[_DIAGNOSTICS] = "warnings,remarks"
    try:
        yield
    finally:
        os.environ[_DIAGNOSTICS] = earlier
        if not earlier:
            del os.environ[_DIAGNOSTICS]
    collect_warnings(task)


def collect_warnings(task: TaskContext) -> None:
    for place, severity, message in dict.fromkeys(diagnostics_in(task.printed())):
        if severity == "warning" or (severity == "remark" and "performance" in message):
            words, _, advice = message.removeprefix("Warning: ").partition(" Recommendation: ")
            at = innermost_user_frame([place]) or Location("")
            task.findings.append(
                Finding(
                    rule=COMPILER_WARNING,
                    severity="warning",
                    location=at,
                    message=words,
                    help=advice,
                )
            )


def tool_refusal(error: subprocess.CalledProcessError) -> Refusal:
    log = (error.stderr or b"").decode("utf-8", "replace")
    program = str(error.cmd[0]).rpartition("/")[2]
    if error.returncode > 0:
        return refusal(log, f"{program} exited with status {error.returncode}")
    failure = refusal(log, f"{program} ended with {signal.Signals(-error.returncode).name}")
    failure.repeatable = error.returncode not in _KILLED
    failure.outcome = "crashed" if failure.repeatable else "killed"
    return failure


def refusal(log: str, otherwise: str) -> Refusal:
    """The log's first complaint, at the user's line if it names one."""
    lines = _STACK_FRAME.sub("", log).strip().splitlines()
    for number, line in enumerate(lines):
        if complaint := _COMPLAINT.search(line):
            words = "\n".join(lines[number : number + _MAX_LOG_LINES])
            place = innermost_user_frame(frames_in(line[: complaint.start()]))
            return Refusal(complaint[1] or complaint[2], location=place, log=words)
    silent = Refusal(otherwise.strip().splitlines()[0], log="\n".join(lines[-_MAX_LOG_LINES:]))
    silent.is_explained = False
    return silent
