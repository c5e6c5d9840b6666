import sys

from tritonpipe.backends import parse_target
from tritonpipe.report.terminal.test_progress import TestProgress
from tritonpipe.worker.emulate.messages import Progress


def test_each_target_counts_its_own_tests(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    progress = TestProgress()
    progress.show(parse_target("cuda:90"), "test_a.py", Progress("test_last", 5))
    progress.show(parse_target("cuda:100"), "test_a.py", Progress("test_second", 1))
    assert capsys.readouterr().err.endswith("6 tests done; running test_second for cuda:100")
