"""What every source is given, and what it gives back."""

from dataclasses import dataclass, field

from msgspec import Struct

from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.target import Target
from tritonpipe.store.store import Store
from tritonpipe.toolchains.task import Limits
from tritonpipe.toolchains.toolchain import Toolchain


@dataclass(frozen=True)
class Context:
    """Sources are read once for each of these, since Python code may ask what it runs on."""

    target: Target
    toolchain: Toolchain
    """The one that has `triton` for this target."""
    env: dict[str, str]
    """The compiler variables."""
    limits: Limits
    store: Store
    overlay: dict[str, str] = field(default_factory=dict)
    """Text that stands in for Python files, by their absolute paths."""
    afresh: bool = False
    """Whether to run the user's Python even if nothing that it read has changed."""


class Loaded(Struct, frozen=True):
    kernels: tuple[Kernel, ...] = ()
    notes: tuple[Finding, ...] = ()
    """What there is to say of the source itself, such as where a script stopped."""
    files: tuple[str, ...] = ()
    """The user's files that were read, for `--watch`."""
