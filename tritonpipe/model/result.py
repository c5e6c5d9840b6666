"""What came of running stages and jobs."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tritonpipe.model.bundle import Value
from tritonpipe.model.changes import Change, Comparison
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.failure import Failure, Outcome
from tritonpipe.model.finding import Finding, Severity
from tritonpipe.model.kernel import Job
from tritonpipe.model.target import Target
from tritonpipe.model.testing import TestResult

StageStatus = Literal["ran", "cached", "failed", "skipped", "stale"]
"""Only a dry run says `stale`: the stage would run."""

NO_TTIR = "Gluon has no ttir"
NOTHING_FAILED = "nothing failed"
"""Why a pass that only explains failures is skipped. People need not be told of it."""


class StageResult(Struct, frozen=True, kw_only=True, gc=False):
    name: str
    status: StageStatus
    reason: str = ""
    needs: tuple[str, ...] = ()
    kind: str | None = None
    """The kind of artifact that the stage makes. None for a pass that only reports."""
    outcome: Outcome = ""
    """How it ended where `status` does not tell, such as `ub-overflow` or `timed-out`."""
    seconds: float = 0
    """How long it took when it last ran."""
    key: str = ""
    """Of its result in the cache. Jobs whose stages have one key share that work."""
    files: dict[str, str] = {}
    """Paths by role: `ir` feeds the next stage, and `text` is the same IR for people."""
    failure: Failure | None = None

    @property
    def artifact(self) -> str | None:
        return self.files.get("text") or self.files.get("ir")


class JobResult(Struct, frozen=True, kw_only=True, dict=True):
    job: Job
    stages: tuple[StageResult, ...]
    findings: tuple[Finding, ...]
    """One for each rule and line."""
    metrics: dict[str, int | float]
    """Figures such as `registers` and `ub_bytes`. Counts are ints; shares and times are floats."""
    limited_by: dict[str, str] = {}
    """For some of those, what keeps them from being better."""
    device: str = ""
    """The one that its time is estimated for."""
    known_failure: bool = False
    """Whether it failed just as a baseline records. That does not fail the run."""
    excuse: str = ""
    """Why it may be refused and not fail the run, such as an autotuner that skips it."""
    change: Change | None = None
    """None unless it has a counterpart in an earlier report, or under another toolchain."""

    @property
    def name(self) -> str:
        return self.job.name

    @property
    def target(self) -> Target:
        return self.job.target

    @property
    def config(self) -> dict[str, Value]:
        return self.job.config

    @cached_property
    def failed_stages(self) -> list[StageResult]:
        return [stage for stage in self.stages if stage.status == "failed"]

    @property
    def is_unchecked(self) -> bool:
        """Whether these compilers refused it, and a newer release may not."""
        return any(stage.outcome == "not-checked" for stage in self.failed_stages)

    @property
    def status(self) -> Literal["ok", "failed"]:
        return "failed" if self.failed_stages else "ok"

    def stage(self, name: str) -> StageResult:
        for stage in self.stages:
            if stage.name == name:
                return stage
        raise unknown("stage", name, (stage.name for stage in self.stages))

    def ir(self, name: str) -> str:
        """The text that a stage made."""
        stage = self.stage(name)
        if stage.artifact is None:
            why = stage.failure.message if stage.failure else stage.reason or "it only reports"
            raise InputError(f"stage '{name}' of {self.name} has no artifact: {why}")
        return Path(stage.artifact).read_text("utf-8", "replace")


class Report(Struct, frozen=True):
    jobs: tuple[JobResult, ...]
    notes: tuple[Finding, ...] = ()
    """Findings that belong to no job, such as where a script stopped."""
    known: int = 0
    """How many findings a baseline left out."""
    tests: tuple[TestResult, ...] = ()
    """Those that ran with their kernels in the emulator."""
    comparison: Comparison | None = None
    unfinished: int = 0
    """How many more jobs there were when the run was interrupted."""

    @property
    def changes(self) -> list[tuple[int, Change]]:
        """Of the jobs that moved, each with the job's position. The worst comes first."""
        changes = ((position, job.change) for position, job in enumerate(self.jobs))
        moved = [(position, change) for position, change in changes if change and change.has_moved]
        return sorted(moved, key=lambda pair: pair[1].badness, reverse=True)

    @property
    def findings(self) -> list[Finding]:
        return [*self.notes, *(finding for job in self.jobs for finding in job.findings)]

    @property
    def releases(self) -> list[str]:
        """The vendors' releases that its compilers correspond to, such as `CANN 9.1`."""
        return sorted({result.job.release for result in self.jobs} - {""})

    @property
    def checked_nothing(self) -> bool:
        return all(job.is_unchecked for job in self.jobs)

    def require_readable_sources(self) -> None:
        """IR that does not parse, or that suits none of the targets, is bad input."""
        for result in self.jobs:
            for stage in result.failed_stages:
                reads_users_file = result.job.kernel.bundle is None or not stage.needs
                if reads_users_file and stage.outcome == "unreadable" and (why := stage.failure):
                    raise InputError(why.message, why.location, why.help)
        if self.jobs:
            return
        for note in self.notes:
            if note.rule == "not-checked" and note.reaches("warning"):
                raise InputError(note.message, note.location, note.help)

    def passes(self, fail_on: Severity | None = "error") -> bool:
        """Whether something was checked, every job is ok, and no finding reaches `fail_on`."""
        if fail_on and any(finding.reaches(fail_on) for finding in self.findings):
            return False
        accepted = (job.status == "ok" or job.known_failure or job.excuse for job in self.jobs)
        return not self.checked_nothing and all(accepted)
