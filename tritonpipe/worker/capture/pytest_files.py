"""Runs a test file under pytest, and notes where each test stopped."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import Any

import pytest

from tritonpipe.worker.capture.sandbox import Sandbox

# No bytecode or cache in the user's folders, and no tests in other processes.
_FLAGS = ["-q", "-s", "--tb=no", "--assert=plain", "-o", "addopts="]
_PLUGINS_OFF = ["-pno:cacheprovider", "-pno:faulthandler"]
_CONFIGURATION_FILES = (
    *("conftest.py", "pyproject.toml", "setup.cfg", "setup.py", "tox.ini"),
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
)


def run_tests(sandbox: Sandbox, argv: list[str]) -> None:
    sandbox.reads.beside_and_above(sandbox.path, *_CONFIGURATION_FILES)
    sys.path.insert(0, os.getcwd())  # As `python -m pytest` does.
    status = pytest.main([sandbox.path, *_FLAGS, *_PLUGINS_OFF, *argv], [NotesStops(sandbox)])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) and not sandbox.stops:
        raise SystemExit(int(status))


class NotesStops:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo:
            self._sandbox.stop(outcome.excinfo[1])

    def pytest_exception_interact(self, call: Any) -> None:
        self._sandbox.stop(call.excinfo.value)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        # pytest interrupts itself after an error in collection, which has been noted.
        if not isinstance(excinfo.value, pytest.Session.Interrupted):
            self._sandbox.stop(excinfo.value)
