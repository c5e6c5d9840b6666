"""The findings for stages that failed."""

from collections.abc import Iterator, Sequence

from tritonpipe.execution.job_run import JobRun
from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job
from tritonpipe.model.location import Location
from tritonpipe.model.result import StageResult
from tritonpipe.model.rules import COMPILE_ERROR, NOT_CHECKED


def failures(stages: Sequence[StageResult], run: JobRun) -> Iterator[Finding]:
    """One for each failure that no pass has explained."""
    for stage in stages:
        if stage.failure and not _is_explained(stage, run):
            yield _compile_error(stage, run.planned.job)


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
