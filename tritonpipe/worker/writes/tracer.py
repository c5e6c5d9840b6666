"""Follows a process and its descendants with ptrace, through the calls that the filter stops at."""

from __future__ import annotations

import os
import signal
from contextlib import suppress

from tritonpipe.worker.writes import linux
from tritonpipe.worker.writes.diversion import Diversion
from tritonpipe.worker.writes.syscalls import this_processor
from tritonpipe.worker.writes.tracee import Tracee

_CONT, _SYSCALL, _SEIZE, _LISTEN = 7, 24, 0x4206, 0x4208
_FORK, _VFORK, _CLONE, _EXEC, _SECCOMP, _STOP = 1, 2, 3, 4, 7, 128
_TRACESYSGOOD, _EXITKILL = 1, 1 << 20
_EVENTS = sum(1 << event for event in (_FORK, _VFORK, _CLONE, _EXEC, _SECCOMP))
_CALL_RETURNED = signal.SIGTRAP | 0x80
_THREADS_TOO = 0x40000000


def attach(process: int) -> None:
    """Raises OSError where tracing is not allowed. The process then dies with this one."""
    this_processor()
    os.close(os.open(f"/proc/{process}/mem", os.O_RDWR))
    linux.call("ptrace", _SEIZE, process, 0, _EVENTS | _TRACESYSGOOD | _EXITKILL)


class Tracer:
    def __init__(self, diversion: Diversion) -> None:
        self._diversion = diversion
        self._syscalls = this_processor().syscalls()
        self._tracees: dict[int, Tracee] = {}

    def run(self, process: int) -> int:
        """Until that process ends. Returns its wait status."""
        while True:
            thread, status = os.waitpid(-1, _THREADS_TOO)
            if os.WIFSTOPPED(status):
                with suppress(ProcessLookupError):  # It may be killed at any time.
                    request, signal_number = self._on_stop(thread, status)
                    linux.call("ptrace", request, thread, 0, signal_number)
            elif thread == process:
                return status
            else:
                self._forget(thread)

    def _on_stop(self, thread: int, status: int) -> tuple[int, int]:
        """How the thread goes on, and with which signal."""
        event, signal_number = status >> 16, os.WSTOPSIG(status)
        if event == _SECCOMP:
            if (tracee := self._tracees.get(thread)) is None:
                tracee = self._tracees[thread] = Tracee(thread, this_processor())
            self._diversion.handle(tracee, self._syscalls[tracee.enter()])
            return _SYSCALL if tracee.must_leave else _CONT, 0
        if signal_number == _CALL_RETURNED:
            self._tracees[thread].leave()
            return _CONT, 0
        if event == _EXEC:
            self._forget(thread)
        if event == _STOP and signal_number != signal.SIGTRAP:
            return _LISTEN, 0
        return _CONT, 0 if event else signal_number

    def _forget(self, thread: int) -> None:
        if tracee := self._tracees.pop(thread, None):
            tracee.close()
