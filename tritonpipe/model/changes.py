"""A job as it was before, and how it has moved since."""

import math
from typing import Any

from msgspec import Struct

from tritonpipe.model.finding import Finding, Severity


class PastFinding(Struct, frozen=True, kw_only=True):
    rule: str
    severity: Severity
    file: str
    line: int
    message: str


class PastJob(Struct, frozen=True, kw_only=True):
    """The fields of a JSON report's job that a comparison reads."""

    name: str
    target: str
    toolchain: str
    config: dict[str, Any]
    signature: dict[str, Any] = {}
    """Reports of release 0.1 have none."""
    grid: list[int] | None = None
    device: str = ""
    status: str = "ok"
    metrics: dict[str, int | float] = {}
    findings: list[PastFinding] = []


class PastReport(Struct, frozen=True):
    path: str
    jobs: list[PastJob]


class Move(Struct, frozen=True):
    metric: str
    before: int | float
    after: int | float
    more_is_better: bool = False

    @property
    def growth(self) -> float:
        """As a share of `before`."""
        return self.after / self.before - 1 if self.before else math.inf

    @property
    def harm(self) -> float:
        """Below 0 for an improvement."""
        return -self.growth if self.more_is_better else self.growth


class Change(Struct, frozen=True, kw_only=True):
    """How a job differs from its counterpart in an earlier report, or under another toolchain."""

    before: PastJob
    status: str
    moves: tuple[Move, ...] = ()
    """The worst first."""
    new: tuple[Finding, ...] = ()
    gone: tuple[PastFinding, ...] = ()

    @property
    def has_moved(self) -> bool:
        return self.status != self.before.status or bool(self.moves or self.new or self.gone)

    @property
    def is_worse(self) -> bool:
        """Whether anything is, even if more has improved."""
        return self.badness > (False, False, False, 0)

    @property
    def badness(self) -> tuple[bool, bool, bool, float]:
        """It fails now; it has a new error; it has a new warning; its worst move."""
        return (
            self.status == "failed" != self.before.status,
            any(finding.reaches("error") for finding in self.new),
            any(finding.reaches("warning") for finding in self.new),
            self.moves[0].harm if self.moves else 0,
        )


class Comparison(Struct, frozen=True, kw_only=True):
    """What a run's jobs were compared with. Each has its own `Change`."""

    against: str | None
    """The earlier report. None if the run's first toolchain takes its place."""
    new_jobs: tuple[int, ...] = ()
    """The positions of the jobs that have no counterpart."""
    missing_jobs: tuple[PastJob, ...] = ()
