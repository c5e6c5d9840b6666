import sys

import pytest

from tritonpipe.backends import parse_target
from tritonpipe.model.location import Location
from tritonpipe.model.testing import TestResult
from tritonpipe.report.terminal.test_progress import TestProgress
from tritonpipe.worker.emulate.messages import Progress


def test_each_target_counts_its_own_tests(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    progress = TestProgress()
    progress.show(parse_target("cuda:90"), "test_a.py", Progress("test_last", 5))
    progress.show(parse_target("cuda:100"), "test_a.py", Progress("test_second", 1))
    assert capsys.readouterr().err.endswith("6 tests done; running test_second for cuda:100")


def test_ctrl_c_tells_of_the_tests_that_ended(capsys):
    with pytest.raises(KeyboardInterrupt), TestProgress() as progress:
        for name, outcome, reason in (("test_a", "failed", "1 != 2"), ("test_b", "passed", "")):
            result = TestResult(name, "cuda:90", outcome, Location("a.py"), reason)
            progress.show(parse_target("cuda:90"), "a.py", Progress(name, 1, result=result))
        raise KeyboardInterrupt
    assert capsys.readouterr().err.startswith(
        "passed test_b on cuda:90\n"
        "failed test_a on cuda:90: 1 != 2\n"
        "cuda:90: 2 tests, 1 passed, 1 failed."
    )


def test_ctrl_c_says_that_no_test_ended(capsys):
    with pytest.raises(KeyboardInterrupt), TestProgress():
        raise KeyboardInterrupt
    assert capsys.readouterr().err == "No test had finished.\n"
