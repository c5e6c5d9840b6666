"""Runs a test file under pytest, or a script as one test."""

from __future__ import annotations

import sys

from tritonpipe.model.location import Location, display_path
from tritonpipe.worker.capture.handlers import ending_of, run_script
from tritonpipe.worker.capture.messages import Ending
from tritonpipe.worker.emulate.messages import RunTests
from tritonpipe.worker.emulate.sandbox import LiveSandbox
from tritonpipe.worker.rpc.context import TaskContext


def run_tests(request: RunTests, task: TaskContext) -> Ending:
    sandbox = LiveSandbox(request, task)
    sys.argv = [sandbox.path, *request.argv]
    with sandbox.running():
        sandbox.start_emulator()
        if request.with_pytest:
            from tritonpipe.worker.emulate.pytest_plugin import run_pytest

            run_pytest(sandbox, request)
        else:
            _run_as_one_test(sandbox)
    return ending_of(sandbox)


def _run_as_one_test(sandbox: LiveSandbox) -> None:
    with sandbox.test(display_path(sandbox.path), Location(sandbox.path)) as test:
        try:
            run_script(sandbox)
        except BaseException as error:
            test.fail(error, sandbox.describe(error))
            # Another Triton or Python may get further.
            if test.outcome == "not-run":
                sandbox.stop(error)
        test.output = sandbox.printed()
