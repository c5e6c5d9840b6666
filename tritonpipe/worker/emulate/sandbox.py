"""A sandbox in which kernels run, and asserts count."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tritonpipe.model.location import Location
from tritonpipe.worker.capture.messages import SECONDS_OF_GRACE, JournalEntry
from tritonpipe.worker.capture.sandbox import Sandbox
from tritonpipe.worker.emulate.messages import RunTests
from tritonpipe.worker.emulate.outcomes import CannotRun, RunningTest
from tritonpipe.worker.emulate.timer import Timer
from tritonpipe.worker.rpc.context import TaskContext


class LiveSandbox(Sandbox):
    kernels_run = True

    def __init__(self, request: RunTests, task: TaskContext) -> None:
        super().__init__(request, task)
        self._request = request
        seconds = request.emulation.seconds or task.seconds - SECONDS_OF_GRACE
        self._timer = Timer(task.channel, seconds)

    def start_emulator(self) -> None:
        """Its imports fail under a toolchain's own Python, so they are made as the user's are."""
        with self._timer.paused():
            from tritonpipe.worker.emulate.launcher import Launcher

            self._timer.report()
            importlib.import_module("torch")
        self._timer.report()
        self._launcher = Launcher(self._request, self._task, self._timer, self._placement)
        self._recorder.on_launch = self._launcher.launch

    @contextmanager
    def test(self, name: str, location: Location) -> Iterator[RunningTest]:
        """The launches inside belong to this test, which has the whole time limit."""
        test = RunningTest(name, self._surroundings.target, location)
        with self._timer.timing(test):
            yield test
        self._launcher.finish(test)
        result = test.result()
        self._task.append_to_journal(JournalEntry(os.getpid(), name, test=result))
        self._timer.report_end(result)

    def printed(self) -> str:
        sys.stderr.flush()
        return self._task.printed() + self._standard_error.read_text("utf-8", "replace")

    def _enter_torch_modes(self) -> None:
        from tritonpipe.worker.emulate import torch_modes

        self._placement = torch_modes.install(self._surroundings.runtime.device)

    def _on_missing_result(self, name: str) -> None:
        raise CannotRun(f"{name} runs only on a device")
