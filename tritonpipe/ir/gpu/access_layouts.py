"""What a tensor's layout means for an access to global memory."""

from collections.abc import Sequence
from typing import NamedTuple

from tritonpipe.ir.bindings import Value, mlir
from tritonpipe.ir.gpu.layouts import layout

_MFMA_RUN = 4


class AccessLayout(NamedTuple):
    """The parts of a layout that decide the shape of a memory access."""

    order: tuple[int, ...]
    """The axes, starting with the one along which neighbouring elements are laid out."""
    run: int
    """How many neighbours along that axis one thread holds."""
    adapts: bool
    """Whether Triton picked it to suit the access, and would widen it if alignment allowed."""


def access_layout(value: Value) -> AccessLayout | None:
    """None for a scalar, in ttir, and for layouts in which global memory is seldom accessed."""
    if not isinstance(value.type, mlir.RankedTensorType) or (own := layout(value)) is None:
        return None
    shape = value.type.shape
    last_first = tuple(reversed(range(len(shape))))
    if own.kind == "blocked":
        order = tuple(sorted(own["order"], key=lambda axis: shape[axis] == 1))
        run = min(own["sizePerThread"][order[0]], shape[order[0]])
        return AccessLayout(order, run, adapts=True)
    if own.kind == "amd_mfma" and own.fields.get("isTransposed"):
        return AccessLayout(last_first, _MFMA_RUN, adapts=False)
    if own.kind == "linear" and (run := _run_along_last(own["register"])) > 1:
        return AccessLayout(last_first, run, adapts=False)
    return None


def _run_along_last(bases: Sequence[Sequence[int]]) -> int:
    """Each basis says how far one bit of a register's number moves along each axis."""
    run = 1
    for *others, last in bases:
        if any(others) or last != run:
            break
        run *= 2
    return run
