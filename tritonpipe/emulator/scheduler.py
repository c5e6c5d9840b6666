"""Runs tasks one after another, and lets one that waits give way to the others.

A task that waits keeps its stack in a thread. Only one thread runs at a time, in a fixed order, so
results do not vary from run to run. Tasks that never wait all run in the caller's thread.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

MAX_WAITING = 2048
"""More programs than any device holds at once."""


class _Cancelled(BaseException):
    """Unwinds a waiting task after another has failed."""


class Scheduler:
    def __init__(self, tasks: Iterable[Callable[[], object]]) -> None:
        self._tasks = iter(tasks)
        self._has_tasks = True
        self._waiting: deque[threading.Semaphore] = deque()
        self._threads: list[threading.Thread] = []
        self._error: BaseException | None = None

    def run(self) -> None:
        """Returns when all have ended, or raises the first error."""
        self._work()
        try:
            for thread in self._threads:
                thread.join()
        except BaseException as interrupt:
            self._error = interrupt
            raise
        if self._error:
            raise self._error

    def wait(self) -> None:
        """Called by the running task. A new task runs, or else the one that has waited longest."""
        if self._error:
            raise _Cancelled
        turn = threading.Semaphore(0)
        self._waiting.append(turn)
        if self._has_tasks and len(self._waiting) < MAX_WAITING:
            self._threads.append(threading.Thread(target=self._work, daemon=True))
            self._threads[-1].start()
        else:
            self._waiting.popleft().release()
        turn.acquire()
        if self._error:
            raise _Cancelled

    def _work(self) -> None:
        try:
            with np.errstate(all="ignore"):
                for task in self._tasks:
                    task()
                    if self._error:
                        break
            self._has_tasks = False
        except BaseException as error:
            self._error = self._error or error
        while self._waiting:
            self._waiting.popleft().release()
            if not self._error:
                break
