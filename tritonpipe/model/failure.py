"""How a stage ends."""

from __future__ import annotations

from typing import Literal

from tritonpipe.model.location import Location
from tritonpipe.model.message import message

Outcome = Literal[
    "",
    # The stage succeeded.
    "compiled",
    "compiled-without-multi-buffer",
    # The compiler refused its input.
    "error",
    "unreadable",
    "unsupported",
    "ub-overflow",
    "l1-overflow",
    "l0a-overflow",
    "l0b-overflow",
    "l0c-overflow",
    # The input is for a newer release, or for a compiler that no wheel has.
    "not-checked",
    # The process did not finish.
    "crashed",
    "killed",
    "timed-out",
    "out-of-memory",
]
"""The JSON report has these words, so none may change."""


@message
class Failure:
    """Why a stage failed."""

    message: str
    """One line."""
    location: Location | None = None
    log: str = ""
    """The compiler's own words."""
    help: str = ""
    exception: str = ""
    """The class of the error that the frontend raised, by which an autotuner tells them apart."""
