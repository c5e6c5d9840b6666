"""The chips that kernels are compiled for. Each back end makes its own."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from tritonpipe.model.message import message

MAX_PROGRAMS = 65535
"""Ascend's runtime holds the product of a grid's axes, its `coreDim`, in 16 bits."""


@message
class TritonTarget:
    """The arguments of Triton's `GPUTarget`."""

    backend: str
    arch: int | str
    warp_size: int


@message
class Device:
    """A product, with the figures that an estimate of time needs."""

    name: str
    target: str
    cores: int
    hertz: float
    memory_bytes_per_second: float


@message
class Chip:
    """A target's figures. None means that the chip has no such limit, or that it is not known."""

    product: str
    """A typical device with this chip. `cores` is that device's."""
    cores: int
    capability: tuple[int, int]
    """What `torch.cuda.get_device_capability` answers."""
    vector_cores: int | None = None
    """On a chip whose `cores` are matrix units."""
    shared_bytes: int | None = None
    """The most shared memory that one program may use."""
    max_programs: int | None = None
    """The limit on the product of a grid's axes."""
    max_threads: int | None = None
    """Of one program."""
    tensor_memory_columns: int | None = None
    max_grid: tuple[int, int, int] | None = None
    """The limit on each axis of a grid."""
    max_grid_threads: int | None = None
    """The limit on the programs along a grid's first axis times the threads of each."""
    max_cluster: int | None = None
    """The limit on `num_ctas`."""
    core_threads: int | None = None
    """How many threads one core holds at once."""
    core_programs: int | None = None
    core_shared_bytes: int | None = None
    reserved_shared_bytes: int = 0
    """What the driver takes for itself, for each program."""
    core_registers: int | None = None
    """Where the threads of a core share one file of registers."""


@dataclass(frozen=True)
class Target:
    """A back end and one of its chips. `tritonpipe.backends.parse_target` makes one."""

    backend: str
    arch: str
    name: str
    """As users write it."""
    triton: TritonTarget = field(compare=False, repr=False)
    chip: Chip = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.name

    def matches(self, patterns: Iterable[str]) -> bool:
        """Whether any pattern, a back end's name or a glob, covers this target."""
        return any(
            fnmatchcase(self.name.lower(), pattern.lower()) or pattern == self.backend
            for pattern in patterns
        )
