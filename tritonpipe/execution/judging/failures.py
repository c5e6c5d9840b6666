"""The findings for stages that failed."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from tritonpipe.backends import backend_of, ir_kinds
from tritonpipe.execution.job_run import JobRun
from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.result import StageResult
from tritonpipe.model.rules import COMPILE_ERROR, NOT_CHECKED

_NEWER_HELP = (
    "install a newer release beside tritonpipe, or name its Python with --toolchain. "
    "With the release that was used here, the kernel does not compile"
)


def as_reported(stage: StageResult, job: Job) -> StageResult:
    """With its failure in the user's terms."""
    return _with_parse_error(_for_users_release(stage, job), job.kernel)


def _for_users_release(stage: StageResult, job: Job) -> StageResult:
    """A refusal that a newer release may not share leaves the kernel unchecked.

    It stays an error where the user has chosen the release that refuses.
    """
    is_refusal = stage.outcome in ("error", "unsupported", "crashed")
    if stage.failure is None or not is_refusal or not job.is_toolchain_assumed:
        return stage
    why = backend_of(job.target).newer_release_may_take(job, stage.kind or "", stage.failure)
    if not why:
        return stage
    failure = dataclasses.replace(stage.failure, message=why, help=_NEWER_HELP)
    return replace(stage, outcome="not-checked", failure=failure)


def _with_parse_error(stage: StageResult, kernel: Kernel) -> StageResult:
    """Moves a syntax error to its line in the user's LLVM IR or assembly.

    Those are first parsed by the stage after them, which knows no file's name.
    """
    path = next((kernel.ir[need] for need in stage.needs if need in kernel.ir), None)
    if path is None or stage.failure is None:
        return stage
    words = f"{stage.failure.message}\n{stage.failure.log}"
    for kind in ir_kinds().values():
        if kind.syntax and (match := re.search(kind.syntax.parse_error, words)):
            failure = Failure(match["message"], Location(path, int(match["line"])))
            return replace(stage, outcome="unreadable", failure=failure)
    return stage


def failures(stages: Sequence[StageResult], run: JobRun) -> Iterator[Finding]:
    """One for each failure that no pass has explained."""
    for stage in stages:
        if stage.failure and (stage.outcome == "not-checked" or not _is_explained(stage, run)):
            yield _compile_error(stage, run.planned.job)


def with_explanations_as_notes(findings: Iterable[Finding], run: JobRun) -> Iterator[Finding]:
    """For an unchecked kernel. They still say what to write for the release that refused it."""
    rules = {action.name for action in run.planned.route.actions if action.runs_when == "failed"}
    for finding in findings:
        yield dataclasses.replace(finding, severity="note") if finding.rule in rules else finding


def _is_explained(failed: StageResult, run: JobRun) -> bool:
    return any(
        finding.severity == "error"
        for action in run.planned.route.actions
        if action.runs_when == "failed" and failed.name in action.needs
        for finding in (run.records[action.name].findings if action.name in run.records else ())
    )


def failure_help(failure: Failure, reproducer: str | None) -> str:
    again = reproducer and f"repeat it with `tritonpipe opt --run-reproducer {reproducer}`"
    return "; ".join(filter(None, (failure.help, again)))


def _bad_value(failure: Failure, job: Job) -> Location:
    """Where the layout that an error quotes was written, or else the kernel."""
    for name, value in job.constexprs.items():
        if isinstance(value, dict) and f"'{value.get('layout')}'" in failure.message:
            return job.kernel.place_of(f"{'matrix' if name in job.cell else 'constexprs'}.{name}")
    return job.kernel.location


def _compile_error(stage: StageResult, job: Job) -> Finding:
    assert stage.failure is not None
    place = stage.failure.location or _bad_value(stage.failure, job)
    if stage.outcome == "not-checked":
        return Finding(
            rule=NOT_CHECKED,
            severity="warning",
            location=place,
            message=f"{job.name} was not checked: {stage.failure.message}",
            help=stage.failure.help,
        )
    return Finding(
        rule=COMPILE_ERROR,
        severity="error",
        location=place,
        message=f"{stage.name}: {stage.failure.message}",
        help=failure_help(stage.failure, stage.files.get("reproducer")),
        data={"stage": stage.name, "outcome": stage.outcome},
    )
