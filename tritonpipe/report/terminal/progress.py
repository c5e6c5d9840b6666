"""A progress bar on standard error, for runs that last."""

import sys
import threading
from typing import TYPE_CHECKING

from tritonpipe.model.result import JobResult

if TYPE_CHECKING:
    import rich.progress

QUIET_SECONDS = 0.5
"""A run that ends sooner draws nothing, and never imports rich."""


class Progress:
    """Keeps the finished jobs. It draws only on a terminal, and clears the bar when it is done."""

    def __init__(self, total: int) -> None:
        self._total = total
        self.finished: list[JobResult] = []
        self._failed = 0
        self._bar: rich.progress.Progress | None = None
        self._timer = threading.Timer(QUIET_SECONDS, self._start)

    def __enter__(self) -> "Progress":
        if sys.stderr.isatty():
            self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._bar:
            self._bar.stop()

    def advance(self, result: JobResult) -> None:
        self.finished.append(result)
        self._failed += result.status == "failed" and not result.excuse
        self._update()

    def _start(self) -> None:
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("jobs{task.description}"),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        bar.add_task("", total=self._total)
        self._bar = bar
        self._update()
        bar.start()

    def _update(self) -> None:
        if self._bar:
            failed = f", [red]{self._failed} failed[/]" if self._failed else ""
            self._bar.update(
                self._bar.task_ids[0], completed=len(self.finished), description=failed
            )
