"""What moved since an earlier report, or from one toolchain to the next."""

import math
from collections.abc import Iterator, Sequence

import click

from tritonpipe.backends import metrics
from tritonpipe.model.changes import Change, Move, PastFinding
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, Report
from tritonpipe.report.changes import other_settings, past_names, since
from tritonpipe.report.humanize import count, first_few, one_line
from tritonpipe.report.labels import Label
from tritonpipe.report.metrics import exact_figure, format_figure

_MOST_JOBS = 30


def lines(report: Report, labels: Sequence[Label], verbose: bool) -> Iterator[str]:
    assert report.comparison is not None
    moved = report.changes
    if moved:
        yield click.style(f"What moved {since(report)}, the worst first:", bold=True)
        yield ""
    for position, change in moved if verbose else moved[:_MOST_JOBS]:
        yield from _job(report.jobs[position], labels[position], change)
        yield ""
    if not verbose and len(moved) > _MOST_JOBS:
        yield from (f"and {len(moved) - _MOST_JOBS:,} more; --verbose lists them", "")
    yield _tally(report)
    most = len(report.jobs) + len(report.comparison.missing_jobs) if verbose else 3
    if new := [str(labels[position]) for position in report.comparison.new_jobs]:
        yield f"New, so not compared: {first_few(new, most, '; ')}."
    if missing := past_names(report.comparison.missing_jobs):
        yield f"Not in this run: {first_few(missing, most, '; ')}."


def _tally(report: Report) -> str:
    compared, moved = sum(job.change is not None for job in report.jobs), report.changes
    if not compared:
        return "No job was compared."
    if not moved:
        return f"Nothing moved {since(report)}, in {count(compared, 'job')}."
    worse = sum(change.is_worse for _, change in moved)
    return f"{len(moved):,} of {count(compared, 'job')} moved, {worse:,} for the worse."


def _job(job: JobResult, label: Label, change: Change) -> Iterator[str]:
    before, rows = change.before, []
    if before.status != job.status:
        color = "red" if job.status == "failed" else "green"
        rows.append(("status", click.style(f"{before.status} -> {job.status}", color)))
    rows += [(metrics()[move.metric].heading, _move(move)) for move in change.moves]
    rows += [("new", click.style(_finding(finding), "red")) for finding in change.new]
    rows += [("gone", click.style(_finding(finding), "green")) for finding in change.gone]
    rows += [
        (name, " -> ".join(sides))
        for name, sides in other_settings(job, before).items()
        if not (name == "toolchain" and label.toolchain)
    ]
    yield click.style(str(label), bold=True)
    width = max(len(heading) for heading, _ in rows)
    yield from (f"  {heading:<{width}}  {text}" for heading, text in rows)


def _move(move: Move) -> str:
    before, after = (format_figure(move.metric, value) for value in (move.before, move.after))
    if before == after:
        before, after = (exact_figure(move.metric, value) for value in (move.before, move.after))
    digits = 0 if abs(move.growth) >= 0.01 else 2
    is_plain = move.more_is_better or math.isinf(move.growth)
    growth = "" if is_plain else f" ({move.growth:+.{digits}%})"
    return click.style(f"{before} -> {after}{growth}", "red" if move.harm > 0 else "green")


def _finding(finding: Finding | PastFinding) -> str:
    place = f" at {Location(finding.file, finding.line)}" if finding.file else ""
    return one_line(f"{finding.severity}[{finding.rule}]{place}")
