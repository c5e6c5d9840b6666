"""Where the Ascend compiler put each buffer, and what was live when a memory was fullest."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate
from typing import Literal

import msgspec
from msgspec import Struct

from tritonpipe.ir.ascend.hivm import ON_CHIP, MemRef, memref
from tritonpipe.ir.locations import user_location
from tritonpipe.ir.module import Module
from tritonpipe.ir.value_types import element_bits
from tritonpipe.model.location import Location


class Buffer(Struct, frozen=True, kw_only=True):
    offsets: tuple[int, ...] = ()
    """One for each copy. A double buffer has two."""
    bytes: int
    used_bytes: int
    """Without padding."""
    type: str
    lifetime: tuple[int, int] = (0, 0)
    """The first and last operation at which it is live, as the compiler counts them."""
    file: str
    line: int
    column: int = 0
    temporary: bool = False
    """Whether it is scratch space that an operation needs for itself."""

    @property
    def copies(self) -> int:
        return max(len(self.offsets), 1)

    @property
    def total_bytes(self) -> int:
        return self.bytes * self.copies

    @property
    def storage(self) -> Hashable:
        """Equal for an operand and a result computed in place, which share address and lifetime."""
        return (self.offsets, self.lifetime) if self.offsets else id(self)


class Space(Struct, frozen=True):
    """One on-chip memory."""

    name: str
    limit_bytes: int
    peak_bytes: int
    buffers: tuple[Buffer, ...]

    def live_at_peak(self) -> list[Buffer]:
        """The buffers that are live when the most bytes are, largest first."""
        changes: Counter[int] = Counter()
        for buffer in storage_owners(self.buffers):
            changes[buffer.lifetime[0]] += buffer.total_bytes
            changes[buffer.lifetime[1] + 1] -= buffer.total_bytes
        times = sorted(changes)
        live_bytes = dict(zip(times, accumulate(changes[time] for time in times), strict=True))
        peak = max(times, key=live_bytes.__getitem__, default=0)
        live = [
            buffer for buffer in self.buffers if buffer.lifetime[0] <= peak <= buffer.lifetime[1]
        ]
        return sorted(live, key=lambda buffer: (-buffer.total_bytes, buffer.line))


class _Plan(Struct):
    version: Literal[1]
    spaces: tuple[Space, ...]


def memory_spaces(hivm_files: Mapping[str, bytes]) -> dict[str, Space]:
    """By name: `UB`, `L1`, `L0C`. Empty for HIVM that came from a file."""
    if "memory" not in hivm_files:
        return {}
    plan = msgspec.json.decode(hivm_files["memory"], type=_Plan)
    return {space.name: space for space in plan.spaces}


def storage_owners(buffers: Sequence[Buffer]) -> list[Buffer]:
    """Of the buffers that share storage, the first."""
    return list({buffer.storage: buffer for buffer in reversed(buffers)}.values())


def allocated_bytes(type: MemRef) -> int:
    """Unlike `MemRef.bytes`, this counts an i1 as one bit, as the memory planner does."""
    return math.ceil(type.elements * element_bits(type.element) / 8)


def allocations(hivm: Module, space: str) -> list[Buffer]:
    """The buffers of known size in one memory, largest first. For HIVM that has no plan."""
    buffers = []
    for op in hivm.walk("memref.alloc"):
        type = memref(op.result)
        if ON_CHIP.get(type.space) != space or None in type.shape or type.element == "index":
            continue
        count = allocated_bytes(type)
        place = vars(user_location(op) or Location(""))
        buffers.append(Buffer(bytes=count, used_bytes=count, type=str(type), **place))
    return sorted(buffers, key=lambda buffer: (-buffer.bytes, buffer.line))
