"""Kernels, and the jobs that compile them."""

from typing import Any, TypeAlias

from msgspec import Struct

from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.target import Target

ArgumentType: TypeAlias = Any
"""`*fp32:16` and the like, or a list of them for a tuple argument."""

Value: TypeAlias = Any
"""A constexpr or option as JSON. A list is a tuple, and `"tl.float32"` is that dtype."""


class Parameter(Struct, frozen=True):
    name: str
    constexpr: bool = False
    has_default: bool = False
    default: Value = None


class Bundle(Struct, frozen=True, kw_only=True):
    """A `@triton.jit` function with all that it refers to, lifted out of its module."""

    version: int
    name: str
    file: str
    line: int
    """The line of the `def`."""
    parameters: tuple[Parameter, ...]
    definitions: dict[str, Any]
    """Source text and constants. `toolchains/worker/bundle` writes and reads them."""


class Kernel(Struct, frozen=True, kw_only=True):
    """One way to compile a function, or with a `matrix`, several."""

    name: str
    location: Location
    """Where findings about the whole kernel point."""
    declared: Location | None = None
    """The pipeline entry or the launch that asked for it."""
    bundle: Bundle | None = None
    """None for a kernel that exists only as IR."""
    ir: dict[str, str] = {}
    """Files that stand in for stages' outputs, by the stage's name."""
    signature: dict[str, ArgumentType] = {}
    constexprs: dict[str, Value] = {}
    options: dict[str, Value] = {}
    args: dict[str, Value] = {}
    extents: dict[str, int] = {}
    """For each pointer of a recorded launch, the most elements that its tensor has spanned."""
    grid: tuple[int | str, ...] | None = None
    matrix: dict[str, list[Value]] = {}
    exclude: tuple[dict[str, Value], ...] = ()
    env: dict[str, str] = {}
    targets: tuple[str, ...] = ()
    """Patterns for the targets that it is meant for. Empty means all."""
    notes: tuple[Finding, ...] = ()
    """What its source has to report, such as a block size that was assumed."""
    keys: dict[str, Location] = {}
    """Where each setting was written, by paths such as `options.num_warps`."""
    recorded: bool = False
    """Whether its options came from a launch. Those that a back end lacks are then dropped."""

    def place_of(self, key: str) -> Location:
        return self.keys.get(key) or self.declared or self.location


class Job(Struct, frozen=True, kw_only=True):
    """A kernel, a target, and one cell of the kernel's matrix."""

    kernel: Kernel
    target: Target
    toolchain: str
    """The compilers' names and versions."""
    cell: dict[str, Value]
    constexprs: dict[str, Value]
    options: dict[str, Value]
    grid: tuple[int, ...] | None

    @property
    def name(self) -> str:
        return self.kernel.name

    @property
    def config(self) -> dict[str, Value]:
        return self.constexprs | self.options
