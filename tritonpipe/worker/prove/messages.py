"""The request to compare a kernel with its rewrite."""

from __future__ import annotations

from typing import Literal

from tritonpipe.model.bundle import ArgumentType
from tritonpipe.model.launch import Launch
from tritonpipe.model.message import message
from tritonpipe.worker.rpc.messages import Request

Flavour = Literal["random", "extremes", "masked-out", "non-finite"]
"""What is mixed into the random data: nothing, finite edge values, runs of -inf, or inf and NaN."""


@message
class Side:
    """A kernel as the compilers left it."""

    signature: dict[str, ArgumentType]
    ttir: str
    hivm: str = ""


@message
class Part:
    """Some programs of a launch, each by its position in the grid. Axis 0 changes fastest."""

    launch: Launch
    programs: tuple[int, ...]


@message
class Case:
    """Programs of the original and of the rewrite that should do the same work."""

    before: Part
    after: Part
    sizes: tuple[int, ...]
    """What the values of an index tensor may have to stay below, largest first."""
    flavours: tuple[Flavour, ...]
    """Those to run besides `random`."""


@message
class CaseResult:
    skipped: str = ""
    """Why the case shows nothing."""
    is_exact: bool = True
    """Whether the two ttirs gave the same bits."""
    ran_edge_values: bool = False
    ran_hivm: bool = False


@message
class Comparison:
    results: tuple[CaseResult, ...]
    """One for each case, unless there is a difference."""
    gaps: tuple[str, ...] = ()
    """What no case covered, such as a store that never ran."""
    difference: str = ""


@message
class CompareKernels(Request[Comparison]):
    handler = "tritonpipe.worker.prove.compare:compare"
    code = ("worker/prove", "emulator", "ir")

    before: Side
    after: Side
    cases: tuple[Case, ...]
    """The largest first."""
    markers: tuple[int, ...]
    """Values that an index tensor may hold in place of an index, such as an `ignore_index`."""
    reorders: bool
    """Whether floats may differ by what rounding explains."""
    tolerance: float
    """How much further they may differ, both as a share and as an amount."""
    corrects_results: bool
    """Whether the rewrite is meant to differ where the original goes out of bounds."""
