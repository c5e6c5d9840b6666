"""A launch of a kernel: all that the host gives it, but for the data in its tensors."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from tritonpipe.model.location import Location
from tritonpipe.model.message import message


@dataclass(frozen=True)
class Tensor:
    """What a pointer argument points to. Sizes count elements, as in torch."""

    dtype: str
    """As a signature spells it, such as `fp32`."""
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    """Where its first element lies in its storage."""
    storage: str
    """A name for its allocation. Arguments that share an allocation have the same name."""
    storage_bytes: int

    @property
    def itemsize(self) -> int:
        bits = re.search(r"\d+", self.dtype)
        return -(-int(bits[0]) // 8) if bits else 1

    @property
    def span(self) -> int:
        """How many elements lie between its first and its last, both included."""
        steps = ((size - 1) * stride for size, stride in zip(self.shape, self.strides))
        return sum(steps) + 1 if all(self.shape) else 0


@dataclass(frozen=True)
class Launch:
    """One launch, or `count` equal ones. A member of a tuple is named as in `sizes.0`."""

    site: Location | None = None
    """The line of host code that made it, or else the pipeline's."""
    grid: tuple[int, ...] | None = None
    args: dict[str, bool | int | float] = field(default_factory=dict)
    """The scalar arguments."""
    tensors: dict[str, Tensor] = field(default_factory=dict)
    count: int = 1

    @property
    def programs(self) -> int | None:
        return None if self.grid is None else math.prod(self.grid)

    def sharing(self, name: str) -> list[str]:
        """The other arguments that lie in the same storage as this one."""
        storage = self.tensors[name].storage
        tensors = self.tensors.items()
        return [other for other, tensor in tensors if tensor.storage == storage and other != name]


@message
class Condition:
    """Something about a launch that Triton's JIT may refuse, or that leaves it in doubt."""

    kind: Literal["keyword", "callable", "wrapped", "no-allocator", "host-tensor", "made-up-number"]
    name: str = ""
    """The keyword, the argument or the stand-in that it is about."""
    site: Location | None = None


@message
class Timing:
    """What an autotuner does about the tensors that its timing runs change."""

    restores: tuple[str, ...] = ()
    """The arguments in its `reset_to_zero` and `restore_value`."""
    has_hooks: bool = False
    """Whether it, or the config, has a hook of the user's, which may restore others."""


_UNKNOWN = Launch()


def largest(launches: Iterable[Launch]) -> Launch:
    """The first of those with the most programs."""
    return max(
        launches,
        key=lambda launch: -1 if launch.programs is None else launch.programs,
        default=_UNKNOWN,
    )


def three_axes(grid: Iterable[int] | None) -> tuple[int, ...]:
    """A grid with 1 for each axis that it leaves out."""
    return (*(grid or ()), 1, 1, 1)[:3]
