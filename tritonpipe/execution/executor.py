"""The interface between the scheduler and whatever runs its tasks."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Protocol

from tritonpipe.toolchains.task import Task
from tritonpipe.worker.rpc.messages import Answer


class Executor(Protocol):
    @property
    def slots(self) -> int:
        """How many tasks it runs at once."""

    def submit(self, tasks: Sequence[Task[None]]) -> "Future[list[Answer[None]]]":
        """One task, or several passes that only report. Those run in turn, on one worker."""

    def close(self) -> None:
        """Abandons the tasks that are running, and leaves no process behind."""
