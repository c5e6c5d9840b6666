"""Runs a test file under pytest, with the user's own settings, and notes how each test ends."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Generator
from typing import Any

import pytest

from tritonpipe.model.location import Location, display_path
from tritonpipe.worker.capture.pytest_files import NotesStops
from tritonpipe.worker.emulate.messages import RunTests
from tritonpipe.worker.emulate.outcomes import RunningTest
from tritonpipe.worker.emulate.sandbox import LiveSandbox

Hook = Generator[None, Any, None]
# pytest's own report goes nowhere, and the values in it can take minutes to print.
_FLAGS = ["-q", "--tb=no", "--capture=fd", "-pno:faulthandler"]


def run_pytest(sandbox: LiveSandbox, request: RunTests) -> None:
    sys.dont_write_bytecode = True
    sys.path.insert(0, os.getcwd())  # As `python -m pytest` does.
    sys.path.append(os.path.dirname(sandbox.path))  # `--import-mode=importlib` leaves it out.
    chosen = "::".join(filter(None, (sandbox.path, request.test)))
    arguments = [chosen, *request.argv, *_FLAGS, "-o", f"cache_dir={tempfile.mkdtemp()}"]
    status = pytest.main(arguments, [_Outcomes(sandbox)])
    if (
        status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR)
        and not sandbox.stops
    ):
        raise SystemExit(int(status))


class _Outcomes(NotesStops):
    """What stops pytest outside a test is still noted as a stop."""

    def __init__(self, sandbox: LiveSandbox) -> None:
        super().__init__(sandbox)
        self._live = sandbox
        self._test: RunningTest | None = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Hook:
        """pytest-xdist would run the tests in processes that have no emulator."""
        vars(config.option).update(numprocesses=0, dist="no", tx=[])
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            with self._live.test(display_path(self._live.path), Location(self._live.path)) as test:
                test.skip(_why_skipped(report))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Hook:
        path, line, _ = item.reportinfo()
        name = f"{display_path(str(item.path))}::{item.nodeid.partition('::')[2]}"
        with self._live.test(name, Location(str(path), (line or 0) + 1)) as self._test:
            yield
        self._test = None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Hook:
        report = (yield).get_result()
        assert self._test is not None
        if report.skipped:
            self._test.skip(_why_skipped(report))
        elif report.failed:
            # A strict `xfail` fails with no exception.
            error = call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr))
            self._test.fail(error, self._live.describe(error))
            self._test.output = report.capstdout + report.capstderr

    def pytest_exception_interact(self, call: Any) -> None:
        if self._test is None:
            super().pytest_exception_interact(call)


def _why_skipped(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return ": ".join(filter(None, ("it is expected to fail", report.wasxfail)))
    return str(report.longrepr[-1]).removeprefix("Skipped: ")
