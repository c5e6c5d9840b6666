"""Where the Ascend compiler put each buffer, and what was live when a memory was fullest."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any, Literal

import msgspec
from msgspec import Struct

from tritonpipe.ir.locations import user_location
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import element_type, shape
from tritonpipe.model.finding import Related
from tritonpipe.model.location import Location

_ADDRESS_SPACES = {"UB": "ub", "L1": "cbuf", "L0C": "cc"}
_MAX_RELATED = 8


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


class Space(Struct, frozen=True):
    """One on-chip memory."""

    name: str
    limit_bytes: int
    peak_bytes: int
    buffers: tuple[Buffer, ...]

    def live_at_peak(self) -> list[Buffer]:
        """The buffers that are live when the most bytes are, largest first."""
        changes: Counter[int] = Counter()
        for buffer in _storage_owners(self.buffers):
            changes[buffer.lifetime[0]] += buffer.bytes * buffer.copies
            changes[buffer.lifetime[1] + 1] -= buffer.bytes * buffer.copies
        times = sorted(changes)
        live_bytes = dict(zip(times, accumulate(changes[time] for time in times), strict=True))
        peak = max(times, key=live_bytes.__getitem__, default=0)
        live = [each for each in self.buffers if each.lifetime[0] <= peak <= each.lifetime[1]]
        return sorted(live, key=lambda each: (-each.bytes * each.copies, each.line))


class _Plan(Struct):
    version: Literal[1]
    spaces: tuple[Space, ...]


def memory_spaces(hivm_files: Mapping[str, bytes]) -> dict[str, Space]:
    """By name: `UB`, `L1`, `L0C`. Empty for HIVM that came from a file."""
    if "memory" not in hivm_files:
        return {}
    plan = msgspec.json.decode(hivm_files["memory"], type=_Plan)
    return {space.name: space for space in plan.spaces}


@dataclass(frozen=True)
class Overflow:
    """The parts of a finding about a memory that is too small."""

    space: Space
    buffers: list[Buffer]

    @classmethod
    def of(cls, name: str, hivm_files: Mapping[str, bytes]) -> "Overflow | None":
        space = memory_spaces(hivm_files).get(name)
        if space is None or space.peak_bytes <= space.limit_bytes:
            return None
        if space.buffers or "ir" not in hivm_files:
            return cls(space, space.live_at_peak())
        return cls(space, _allocations(Module(hivm_files["ir"].decode()), name))

    @property
    def factor(self) -> int:
        """The least power of two by which every buffer must shrink."""
        return 1 << (math.ceil(self.space.peak_bytes / self.space.limit_bytes) - 1).bit_length()

    @property
    def padding_bytes(self) -> int:
        owners = _storage_owners(self.buffers)
        return sum((each.bytes - each.used_bytes) * each.copies for each in owners)

    @property
    def message(self) -> str:
        needed, limit = self.space.peak_bytes, self.space.limit_bytes
        return (
            f"this kernel needs {needed * 8} bits of {self.space.name} ({size(needed)}), "
            f"and {limit * 8} ({size(limit)}) are available"
        )

    @property
    def details(self) -> list[str]:
        if not self.space.buffers:
            return ["this compiler does not say which buffers are live together"]
        owners = _storage_owners(self.buffers)
        total = sum(each.bytes * each.copies for each in owners)
        count = "1 buffer takes" if len(owners) == 1 else f"{len(owners)} buffers take"
        padding = f", {size(self.padding_bytes)} of it padding" if self.padding_bytes else ""
        lines = [f"at the peak {count} {size(total)}{padding}"]
        if spare := sum(each.bytes * (each.copies - 1) for each in owners):
            lines.append(
                f"{size(spare)} is for double buffering, which multibuffer=False turns off"
            )
        if (gaps := self.space.peak_bytes - total) >= 1024:
            lines.append(f"another {size(gaps)} is lost in the gaps between them")
        return lines

    @property
    def data(self) -> dict[str, Any]:
        return {
            "required_bits": self.space.peak_bytes * 8,
            "available_bits": self.space.limit_bytes * 8,
            "padding_bytes": self.padding_bytes,
            "buffers": msgspec.to_builtins(self.buffers),
        }


def buffer_notes(buffers: list[Buffer]) -> list[Related]:
    """A note at the line of each of the first few buffers, then of those that share them."""
    owners = {_storage(each): each for each in _storage_owners(buffers)}
    owned = [(each, owners[_storage(each)]) for each in buffers if each.file]
    notes = Counter(
        (Location(each.file, each.line, each.column), _describe(each, owner))
        for each, owner in sorted(owned, key=lambda pair: pair[0] is not pair[1])
        if each is owner or (each.file, each.line) != (owner.file, owner.line)
    )
    return [
        Related(place, text if count == 1 else f"{text} ({count} of them)")
        for (place, text), count in islice(notes.items(), _MAX_RELATED)
    ]


def size(count: int) -> str:
    return f"{round(count / 1024, 1):g} KiB" if count >= 1024 else f"{count} B"


def _describe(buffer: Buffer, owner: Buffer) -> str:
    if buffer is not owner:
        return f"{buffer.type} is computed in place, in the buffer of line {owner.line}"
    copies = f"{buffer.copies} x " if buffer.copies > 1 else ""
    text = f"{copies}{size(buffer.bytes)} for {buffer.type}"
    if buffer.used_bytes < buffer.bytes:
        text += f", padded {buffer.bytes / buffer.used_bytes:.3g}x from {size(buffer.used_bytes)}"
    return f"{text}, the operation's scratch space" if buffer.temporary else text


def _storage(buffer: Buffer) -> object:
    """A result that is computed in place has its operand's address and lifetime."""
    return (buffer.offsets, buffer.lifetime) if buffer.offsets else id(buffer)


def _storage_owners(buffers: tuple[Buffer, ...] | list[Buffer]) -> list[Buffer]:
    return list({_storage(each): each for each in reversed(buffers)}.values())


def _allocations(hivm: Module, space: str) -> list[Buffer]:
    """Every buffer, largest first, where the compiler wrote no plan."""
    buffers = []
    for op in hivm.walk("memref.alloc"):
        sizes, element = shape(op.result), str(element_type(op.result))
        width = re.search(r"\d+", element)
        if f"<{_ADDRESS_SPACES[space]}>" in str(op.result.type) and width and None not in sizes:
            count = math.ceil(math.prod(filter(None, sizes)) * int(width[0]) / 8)
            at = msgspec.structs.asdict(user_location(op) or Location(""))
            kind = "x".join(map(str, (*sizes, element)))
            buffers.append(Buffer(bytes=count, used_bytes=count, type=kind, **at))
    return sorted(buffers, key=lambda each: (-each.bytes, each.line))
