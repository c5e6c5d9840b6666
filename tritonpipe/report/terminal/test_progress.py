"""Says on standard error which test is running, and at Ctrl-C which ended."""

import shutil
import sys
import threading
import time

import click

from tritonpipe.model.location import display_path
from tritonpipe.model.target import Target
from tritonpipe.model.testing import TestResult
from tritonpipe.report.humanize import count, one_line
from tritonpipe.report.terminal import test_summary
from tritonpipe.worker.emulate.messages import Progress

_SECONDS_BETWEEN_LOG_LINES = 10
_CLEAR_LINE = "\r\x1b[K"


class TestProgress:
    """A terminal has one line that is rewritten. A log gets a new line now and then."""

    __test__ = False  # pytest would collect it.

    def __init__(self) -> None:
        self._finished: dict[tuple[Target, str], int] = {}
        self._results: list[TestResult] = []
        self._is_terminal = sys.stderr.isatty()
        self._logged = time.monotonic()
        self._lock = threading.Lock()

    def __enter__(self) -> "TestProgress":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._is_terminal:
            print(end=_CLEAR_LINE, file=sys.stderr, flush=True)
        if error is KeyboardInterrupt:
            for line in test_summary.so_far(list(self._results)):
                print(click.unstyle(line), file=sys.stderr)

    def show(self, target: Target, file: str, progress: Progress) -> None:
        with self._lock:
            self._finished[target, file] = progress.finished_tests
            if progress.result:
                self._results.append(progress.result)
                return
            line = f"{count(sum(self._finished.values()), 'test')} done; running "
            if progress.programs:
                share = progress.programs_done / progress.programs
                line += f"{progress.kernel} ({share:.0%} of its programs) in "
            line = one_line(f"{line}{progress.test or display_path(file)} for {target}")
            if self._is_terminal:
                width = shutil.get_terminal_size().columns - 1
                print(end=_CLEAR_LINE + line[:width], file=sys.stderr, flush=True)
            elif time.monotonic() - self._logged > _SECONDS_BETWEEN_LOG_LINES:
                self._logged = time.monotonic()
                print(line, file=sys.stderr, flush=True)
