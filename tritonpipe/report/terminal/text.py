"""The report for the terminal: problems, a table of jobs, and what became of the stages."""

from collections.abc import Iterator, Sequence

import click

from tritonpipe.model.finding import SEVERITIES, Severity
from tritonpipe.model.result import Report
from tritonpipe.model.rules import NOT_CHECKED
from tritonpipe.report import stages
from tritonpipe.report.humanize import count, without_ci_commands
from tritonpipe.report.labels import label_jobs
from tritonpipe.report.problems import (
    Problem,
    count_findings,
    group_problems,
    is_unjudged,
    lines_of,
)
from tritonpipe.report.spans import Sources
from tritonpipe.report.terminal import changes, test_summary
from tritonpipe.report.terminal.diagnostics import COLORS, Diagnostic
from tritonpipe.report.terminal.table import table


def render(report: Report, color: bool, width: int, verbose: bool, fail_on: Severity | None) -> str:
    lines = _lines(report, width, verbose, fail_on)
    text = "".join(f"{line if color else click.unstyle(line).rstrip()}\n" for line in lines)
    return without_ci_commands(text)


def _lines(report: Report, width: int, verbose: bool, fail_on: Severity | None) -> Iterator[str]:
    labels, problems, sources = label_jobs(report.jobs), group_problems(report), Sources()
    yield from test_summary.outputs(report.tests, verbose)
    only_changes = report.comparison is not None and not verbose
    shown = [one for one in problems if not only_changes or _is_news(one, report, fail_on)]
    findings = (problem.finding for problem in shown)
    folded = {(one.file, one.line) for one in findings if is_unjudged(one) and not verbose}
    for problem in shown:
        if is_unjudged(problem.finding) and not verbose:
            continue
        yield from Diagnostic(problem, report, labels, sources, width, verbose).lines()
        yield ""
    if folded:
        label = click.style(f"note[{NOT_CHECKED}]", COLORS["note"], bold=True)
        yield f"{label}: accesses on {count(len(folded), 'line')} were not judged; -v lists them"
        yield ""
    if report.jobs:
        if verbose:
            yield from stages.stage_details(report.jobs, labels)
        if not only_changes:
            yield from table(report.jobs, labels, width, verbose)
            yield ""
        if report.comparison:
            yield from changes.lines(report, labels, verbose)
        if hidden := len(lines_of(problems)) - len(lines_of(shown)):
            yield f"--verbose shows {count(hidden, 'finding')} from before, and every job."
        yield from stages.reasons(report.jobs)
        yield from releases(report)
    yield from test_summary.summary(report.tests, verbose)
    yield verdict(report, problems)


def _is_news(problem: Problem, report: Report, fail_on: Severity | None) -> bool:
    """Whether it is new, or is a reason why the run fails."""
    for occurrence in problem.occurrences:
        if occurrence.job is None or (fail_on and occurrence.finding.reaches(fail_on)):
            return True
        job = report.jobs[occurrence.job]
        if occurrence.failure and not job.excuse:
            return True
        if job.change and occurrence.finding in job.change.new:
            return True
    return report.comparison is not None and not set(problem.jobs).isdisjoint(
        report.comparison.new_jobs
    )


def releases(report: Report) -> list[str]:
    return [f"The compilers stand for {' and '.join(report.releases)}."] if report.releases else []


def verdict(report: Report, problems: Sequence[Problem]) -> str:
    """The closing line, such as `2 jobs, 1 warning. 12 stages: 2 ran, 10 cached.`"""
    parts = [count(len(report.jobs), "job")]
    if failed := sum(job.status == "failed" and not job.excuse for job in report.jobs):
        parts.append(click.style(f"{failed:,} failed", "red", bold=True))
    found = count_findings(problems)
    for severity in filter(found.get, reversed(SEVERITIES)):
        parts.append(click.style(count(found[severity], severity), COLORS[severity], bold=True))
    planned = any(stage.status == "stale" for job in report.jobs for stage in job.stages)
    if not report.jobs:
        parts.append(click.style("nothing was checked", "red", bold=True))
    elif not problems and not planned:
        message = "no new findings" if report.known else "no findings"
        parts.append(click.style(message, "green", bold=True))
    if report.known:
        parts.append(f"{report.known:,} in the baseline")
    return f"{', '.join(parts)}. {stages.tally(report.jobs)}."
