"""Keeps the running test within its time limit, and tells the main process how far it is."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tritonpipe.model.testing import TestResult
from tritonpipe.worker.emulate.messages import Progress
from tritonpipe.worker.emulate.outcomes import OutOfTime, RunningTest
from tritonpipe.worker.rpc.channel import Channel

_SECONDS_BETWEEN_REPORTS = 0.2
# An alarm set to zero would never ring.
_MIN_ALARM_SECONDS = 1e-3


class Timer:
    def __init__(self, channel: Channel, seconds: float) -> None:
        self.test: RunningTest | None = None
        self.seconds = seconds
        self._channel = channel
        self._finished_tests = 0
        self._reported = 0.0

    @contextmanager
    def timing(self, test: RunningTest) -> Iterator[None]:
        def expire(*_: Any) -> None:
            raise OutOfTime(f"timed out after {self.seconds:g} s")

        self.test = test
        self.report()
        outer = signal.signal(signal.SIGALRM, expire)
        signal.setitimer(signal.ITIMER_REAL, self.seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, self.seconds)
            signal.signal(signal.SIGALRM, outer)
            self.test = None
            self._finished_tests += 1

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For compiles, which have time limits of their own."""
        left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, left)

    @contextmanager
    def deadline(self) -> Iterator[float]:
        """The emulator keeps the time itself, since only it can name the kernel's line.

        A launch has the whole limit, so that a quick kernel is not blamed for a slow test.
        """
        left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
        started = time.monotonic()
        try:
            yield started + self.seconds
            left = left and max(left - (time.monotonic() - started), _MIN_ALARM_SECONDS)
        finally:
            signal.setitimer(signal.ITIMER_REAL, left)

    def report(self, kernel: str = "", programs_done: int = 0, programs: int = 0) -> None:
        if time.monotonic() - self._reported < _SECONDS_BETWEEN_REPORTS:
            return
        name = self.test.name if self.test else ""
        # An alarm between the question and its answer would leave the answer unread.
        with self.paused():
            self._channel.ask(Progress(name, self._finished_tests, kernel, programs_done, programs))
        self._reported = time.monotonic()

    def report_end(self, result: TestResult) -> None:
        with self.paused():
            self._channel.ask(Progress(result.name, self._finished_tests, result=result))
