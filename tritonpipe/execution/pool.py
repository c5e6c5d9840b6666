"""Warm workers on this machine."""

import os
import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from tritonpipe.execution.executor import Needs
from tritonpipe.model.task import Answer, Task
from tritonpipe.toolchains.toolchain import Interpreter

if TYPE_CHECKING:
    from tritonpipe.toolchains.process import Worker

_IDLE_WORKERS_PER_SLOT = 4


class LocalPool:
    """A worker starts when a task first needs it, and then stays for the next."""

    def __init__(self, slots: int | None = None) -> None:
        self.slots = slots or len(os.sched_getaffinity(0))
        self._compilers = ThreadPoolExecutor(self.slots, "tritonpipe")
        # Passes are many and brief. In the compilers' queue, they would leave cores idle.
        self._passes = ThreadPoolExecutor((self.slots + 1) // 2, "tritonpipe-passes")
        self._lock = threading.Lock()
        self._idle: list[tuple[Interpreter, Worker]] = []
        self._busy: set[Worker] = set()
        self._closed = False

    def submit(self, needs: Needs, task: Task) -> "Future[Answer]":
        threads = self._compilers if needs.toolchains else self._passes
        return threads.submit(self.call, needs.interpreter(), task)

    def call(self, interpreter: Interpreter, task: Task) -> Answer:
        """Runs a task now, on the caller's thread."""
        worker = self._take(interpreter)
        try:
            return worker.run(task)
        except BaseException:
            worker.stop()
            raise
        finally:
            self._give_back(interpreter, worker)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle = [worker for _, worker in self._idle]
            self._idle.clear()
            for worker in (*idle, *self._busy):
                worker.stop()
        for threads in (self._compilers, self._passes):
            threads.shutdown(cancel_futures=True)
        for worker in idle:
            worker.close()

    def _take(self, interpreter: Interpreter) -> "Worker":
        from tritonpipe.toolchains.process import Worker

        with self._lock:
            if self._closed:
                raise CancelledError
            fitting = [at for at, (its, _) in enumerate(self._idle) if its == interpreter]
            worker = self._idle.pop(fitting[-1])[1] if fitting else Worker(interpreter)
            self._busy.add(worker)
            return worker

    def _give_back(self, interpreter: Interpreter, worker: "Worker") -> None:
        with self._lock:
            self._busy.remove(worker)
            if worker.alive:
                self._idle.append((interpreter, worker))
                if len(self._idle) <= self.slots * _IDLE_WORKERS_PER_SLOT:
                    return
                _, worker = self._idle.pop(0)
        worker.close()
