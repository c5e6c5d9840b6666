"""How a ttgir tensor's elements are spread over threads. Layouts are opaque, so text is read."""

import json
import re
from typing import NamedTuple

from tritonpipe.ir.bindings import Value, mlir

_FIELD = re.compile(r"(\w+) = (\[[][\d, ]*\]|true|false)")
_MFMA_RUN = 4


class Layout(NamedTuple):
    """The parts of a layout that decide the shape of a memory access."""

    order: tuple[int, ...]
    """The axes, starting with the one along which neighbouring elements are laid out."""
    run: int
    """How many neighbours along that axis one thread holds."""
    adapts: bool
    """Whether Triton picked it to suit the access, and would widen it if alignment allowed."""


def layout(value: Value) -> Layout | None:
    """None for a scalar, in ttir, and for layouts in which global memory is seldom accessed."""
    if not isinstance(value.type, mlir.RankedTensorType):
        return None
    shape, text = value.type.shape, str(value.type.encoding)
    fields = {name: json.loads(literal) for name, literal in _FIELD.findall(text)}
    last_first = tuple(reversed(range(len(shape))))
    if text.startswith("#ttg.blocked<"):
        order = tuple(sorted(fields["order"], key=lambda axis: shape[axis] == 1))
        return Layout(order, min(fields["sizePerThread"][order[0]], shape[order[0]]), adapts=True)
    if text.startswith("#ttg.amd_mfma<") and fields.get("isTransposed"):
        return Layout(last_first, _MFMA_RUN, adapts=False)
    if text.startswith("#ttg.linear<") and (run := _run_along_last(fields["register"])) > 1:
        return Layout(last_first, run, adapts=False)
    return None


def _run_along_last(bases: list[list[int]]) -> int:
    """Each basis says how far one bit of a register's number moves along each axis."""
    run = 1
    for *others, last in bases:
        if any(others) or last != run:
            break
        run *= 2
    return run
