"""The interface between the scheduler and whatever runs its tasks."""

from concurrent.futures import Future
from typing import Protocol

from msgspec import Struct

from tritonpipe.model.task import Answer, Task
from tritonpipe.toolchains.toolchain import Interpreter, Toolchain, host_interpreter


class Needs(Struct, frozen=True):
    """What a task has to run in."""

    toolchains: tuple[Toolchain, ...] = ()
    """The first has its interpreter. With none, it is tritonpipe's own."""
    env: dict[str, str] = {}

    def interpreter(self) -> Interpreter:
        return self.toolchains[0].interpreter(self.env) if self.toolchains else host_interpreter()


class Executor(Protocol):
    @property
    def slots(self) -> int:
        """How many tasks it runs at once."""

    def submit(self, needs: Needs, task: Task) -> "Future[Answer]": ...

    def close(self) -> None:
        """Abandons the tasks that are running, and leaves no process behind."""
