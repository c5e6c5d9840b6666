"""What findings say about an on-chip memory that is too full."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import msgspec

from tritonpipe.ir.ascend.memory import Buffer, Space, allocations, memory_spaces, storage_owners
from tritonpipe.ir.integers import next_power_of_two
from tritonpipe.ir.module import Module
from tritonpipe.model.finding import Related
from tritonpipe.model.location import Location
from tritonpipe.model.sizes import size

_MAX_RELATED = 8
_LEAST_GAP_BYTES = 1024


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
        return cls(space, allocations(Module(hivm_files["ir"].decode()), name))

    @property
    def factor(self) -> int:
        """The least power of two by which every buffer must shrink."""
        return next_power_of_two(math.ceil(self.space.peak_bytes / self.space.limit_bytes))

    @property
    def padding_bytes(self) -> int:
        owners = storage_owners(self.buffers)
        return sum((owner.bytes - owner.used_bytes) * owner.copies for owner in owners)

    @property
    def message(self) -> str:
        needed, limit = self.space.peak_bytes, self.space.limit_bytes
        return (
            f"this kernel needs {needed * 8} bits of {self.space.name} "
            f"({size(needed, limit)}), "
            f"and {limit * 8} ({size(limit)}) are available"
        )

    @property
    def details(self) -> list[str]:
        if not self.space.buffers:
            return ["this compiler does not say which buffers are live together"]
        owners = storage_owners(self.buffers)
        total = sum(owner.total_bytes for owner in owners)
        count = "1 buffer takes" if len(owners) == 1 else f"{len(owners)} buffers take"
        padding = f", {size(self.padding_bytes)} of it padding" if self.padding_bytes else ""
        lines = [f"at the peak {count} {size(total, self.space.limit_bytes)}{padding}"]
        if spare := sum(owner.bytes * (owner.copies - 1) for owner in owners):
            lines.append(
                f"{size(spare)} is for double buffering, which multibuffer=False turns off"
            )
        if (gaps := self.space.peak_bytes - total) >= _LEAST_GAP_BYTES:
            lines.append(f"another {size(gaps)} is lost in the gaps between them")
        return lines

    @property
    def related(self) -> list[Related]:
        return buffer_notes(self.buffers)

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
    owners = {owner.storage: owner for owner in storage_owners(buffers)}
    located = [buffer for buffer in buffers if buffer.file]
    notes: Counter[tuple[Location, str]] = Counter()
    for buffer in sorted(located, key=lambda buffer: buffer is not owners[buffer.storage]):
        owner = owners[buffer.storage]
        if buffer is owner or (buffer.file, buffer.line) != (owner.file, owner.line):
            notes[Location(buffer.file, buffer.line, buffer.column), _describe(buffer, owner)] += 1
    return [
        Related(place, text if count == 1 else f"{text} ({count} of them)")
        for (place, text), count in islice(notes.items(), _MAX_RELATED)
    ]


def _describe(buffer: Buffer, owner: Buffer) -> str:
    if buffer is not owner:
        return f"{buffer.type} is computed in place, in the buffer of line {owner.line}"
    copies = f"{buffer.copies} x " if buffer.copies > 1 else ""
    text = f"{copies}{size(buffer.bytes)} for {buffer.type}"
    if buffer.used_bytes < buffer.bytes:
        text += f", padded {buffer.bytes / buffer.used_bytes:.3g}x from {size(buffer.used_bytes)}"
    return f"{text}, the operation's scratch space" if buffer.temporary else text
