"""What every source is given, and what it gives back."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from tritonpipe.model.bundle import Bundle
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.target import Target
from tritonpipe.model.testing import Emulation, TestResult
from tritonpipe.store.store import Store
from tritonpipe.toolchains.task import Limits
from tritonpipe.toolchains.toolchain import Interpreter, Toolchain

if TYPE_CHECKING:
    from tritonpipe.toolchains.process import Worker
    from tritonpipe.worker.emulate.messages import Compiled, Progress


class Workers(Protocol):
    @property
    def slots(self) -> int:
        """How many files may run at once."""

    def fresh(self, interpreter: Interpreter) -> AbstractContextManager["Worker"]:
        """A new worker, for one task."""


class Testing(Struct, frozen=True):
    """What it takes to run a script's kernels while the script runs."""

    __test__ = False  # pytest would collect it.

    emulation: Emulation
    compile: Callable[[Kernel], "Compiled"]
    on_progress: Callable[[str, "Progress"], object]
    """Also given the file that is running."""


class Context(Struct, frozen=True):
    """Sources are read once for each of these, since Python code may ask what it runs on."""

    target: Target
    toolchain: Toolchain
    """The one that has `triton` for this target."""
    env: dict[str, str]
    """The compiler variables."""
    limits: Limits
    store: Store
    workers: Workers
    overlay: dict[str, str] = {}
    """Text that stands in for Python files, by their absolute paths."""
    afresh: bool = False
    """Whether to run the user's Python even if nothing that it read has changed."""
    testing: Testing | None = None
    allow_writes: bool = False
    torch_device: str = ""
    """The one kind of device that torch reports. By default the script's imports decide."""


class Loaded(Struct, frozen=True):
    kernels: tuple[Kernel, ...] = ()
    notes: tuple[Finding, ...] = ()
    """What there is to say of the source itself, such as where a script stopped."""
    files: tuple[str, ...] = ()
    """The user's files that were read, for `--watch`."""
    tests: tuple[TestResult, ...] = ()
    defined: tuple[Bundle, ...] = ()
    """The functions of files that launched nothing."""
