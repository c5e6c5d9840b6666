"""What came of running a test, or a script, with its kernels in the emulator."""

from __future__ import annotations

from dataclasses import field
from typing import Literal

from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.message import message

TestOutcome = Literal["passed", "failed", "skipped", "not-run"]
"""`not-run` is for a test that needs something which this machine or the emulator lacks."""

MAX_ELEMENTS = 2**28


@message
class Emulation:
    """How kernels are run."""

    max_elements: int = MAX_ELEMENTS
    """The most that a launch may have of programs times the elements of its largest block."""
    seconds: float | None = None
    """The time limit of one test, if it is less than the pipeline's limit for a stage."""


@message
class TestResult:
    __test__ = False  # pytest would collect it.

    name: str
    """pytest's id for the test, or the script's path."""
    target: str
    outcome: TestOutcome
    location: Location
    """Where it is defined."""
    reason: str = ""
    """Why it did not pass."""
    seconds: float = 0
    launches: dict[str, int] = field(default_factory=dict)
    """How many ran, by the kind of IR that gave their results."""
    output: str = ""
    """The end of what a script printed, or a test that failed."""
    finding: Finding | None = None
    """Its entry in the report's notes, if it failed or could not run."""


def failed_test(finding: Finding) -> str:
    """The test and the target of a finding that says why a test did not pass, or else nothing."""
    is_about_test = {"test", "target"} <= finding.data.keys()
    return f"{finding.data['test']} on {finding.data['target']}" if is_about_test else ""
