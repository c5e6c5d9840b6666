"""Tells which stages ran, which did not, and why."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import click

from tritonpipe.model.result import NOTHING_FAILED, JobResult, StageResult
from tritonpipe.report.humanize import count, first_few, one_line
from tritonpipe.report.labels import Label

_VERBS = {
    "stale": "would run",
    "ran": "ran",
    "cached": "cached",
    "skipped": "skipped",
    "failed": "failed",
}
_COLORS = {"stale": "yellow", "ran": "green", "failed": "red"}
_MOST_REASONS = 4


def notable_stages(job: JobResult) -> list[StageResult]:
    return [stage for stage in job.stages if stage.reason != NOTHING_FAILED]


def job_status(job: JobResult) -> str:
    """`ok` and `failed`, with what a baseline or a dry run adds."""
    if job.is_unchecked:
        return "not checked"
    if job.excuse and job.failed_stages:
        return "failed (excused)"
    if job.known_failure:
        return "failed (known)"
    return "stale" if "stale" in [stage.status for stage in job.stages] else job.status


def stage_details(jobs: Sequence[JobResult], labels: Sequence[Label]) -> Iterator[str]:
    """Every job's stages, with their times and reasons."""
    for job, label in zip(jobs, labels, strict=True):
        yield click.style(str(label), bold=True)
        stages = notable_stages(job)
        width = max((len(stage.name) for stage in stages), default=0)
        for stage in stages:
            verb = click.style(f"{_VERBS[stage.status]:9}", _COLORS.get(stage.status))
            time = f"{stage.seconds:.2f} s" if stage.seconds else ""
            name, reason = one_line(stage.name), one_line(stage.reason)
            yield f"  {name:{width}}  {verb} {time:>8}  {reason}".rstrip()
        yield ""


def reasons(jobs: Sequence[JobResult]) -> Iterator[str]:
    """The commonest reasons for running and for skipping, a line each."""
    names: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        for stage in job.stages:
            if stage.reason and stage.reason != NOTHING_FAILED:
                names[stage.status][stage.reason].append(stage.name)
    for status in ("stale", "ran", "skipped"):
        ranked = sorted(names[status].items(), key=lambda item: -len(item[1]))
        # The plan is all that a dry run has to show.
        shown = ranked if status == "stale" else ranked[:_MOST_REASONS]
        for reason, stages in shown:
            which = first_few(list(dict.fromkeys(stages)), 3)
            line = f"{len(stages):>6,} {_VERBS[status]} ({which}): {reason}"
            yield click.style(one_line(line), dim=status != "stale")
        if rest := sum(len(stages) for _, stages in ranked[len(shown) :]):
            yield click.style(f"{rest:>6,} {_VERBS[status]} for other reasons", dim=True)


def tally(jobs: Sequence[JobResult]) -> str:
    """Such as `12 stages: 2 ran, 10 cached`."""
    statuses: Counter[str] = Counter(
        [stage.status for job in jobs for stage in notable_stages(job)]
    )
    always = ("stale" if statuses["stale"] else "ran", "cached")
    parts = (
        f"{statuses[status]:,} {verb}"
        for status, verb in _VERBS.items()
        if statuses[status] or status in always
    )
    return f"{count(statuses.total(), 'stage')}: {', '.join(parts)}"
