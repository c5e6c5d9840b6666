import io
import sys
import threading

import pytest
from support.sample_reports import failed_job, job

from tritonpipe.report.terminal import progress


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal
        self.drawn = threading.Event()

    def write(self, text):
        self.drawn.set()
        return super().write(text)


def run(monkeypatch, screen, quiet_seconds, wait=False):
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
    monkeypatch.setenv("TERM", "xterm")
    with progress.Progress(3) as bar:
        bar.advance(job())
        assert not wait or screen.drawn.wait(60)
        bar.advance(failed_job("k.py"))
    return screen.getvalue()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_run_that_lasts_draws_on_a_terminal(monkeypatch, no_color):
    monkeypatch.setenv("NO_COLOR", no_color)
    drawn = run(monkeypatch, Screen(True), 0, wait=True)
    assert "2/3" in drawn
    assert "1 failed" in drawn
    assert ("\x1b[31m" in drawn) != bool(no_color)


@pytest.mark.parametrize(("is_terminal", "quiet_seconds"), [(True, 600), (False, 0)])
def test_a_short_run_or_a_pipe_gets_nothing(monkeypatch, is_terminal, quiet_seconds):
    assert run(monkeypatch, Screen(is_terminal), quiet_seconds) == ""
