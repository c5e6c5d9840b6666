"""One element of one access, as the emulator saw it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Witness:
    program: tuple[int, ...]
    """Its id on each axis of the grid."""
    lane: tuple[int, ...]
    offset: int
    """From the tensor's first element, in elements of the access."""

    @property
    def who(self) -> str:
        """Such as `program 3, lane (0, 60),`."""
        lane = f", lane {numbers(self.lane)}," if self.lane else ""
        return f"program {numbers(self.program)}{lane}"

    @property
    def data(self) -> dict[str, Any]:
        return {"program": list(self.program), "lane": list(self.lane), "offset": self.offset}


def numbers(values: tuple[int, ...]) -> str:
    return str(values[0]) if len(values) == 1 else str(values)
