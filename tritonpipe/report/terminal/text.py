"""The report for the terminal: problems, a table of jobs, and what became of the stages."""

from collections.abc import Iterator, Sequence

import click

from tritonpipe.model.figure import ESTIMATE
from tritonpipe.model.finding import SEVERITIES, Severity
from tritonpipe.model.result import Report
from tritonpipe.report import stages
from tritonpipe.report.humanize import count, without_ci_commands
from tritonpipe.report.labels import label_jobs
from tritonpipe.report.problems import (
    Problem,
    count_failures,
    count_findings,
    group_problems,
    is_unjudged,
    lines_of,
    nothing_checked,
)
from tritonpipe.report.spans import Sources
from tritonpipe.report.terminal import changes, test_summary
from tritonpipe.report.terminal.diagnostics import COLORS, Diagnostic, title_of
from tritonpipe.report.terminal.folding import Section, sections
from tritonpipe.report.terminal.summary import MOST_KERNELS, kernels_of, summary
from tritonpipe.report.terminal.table import table


def render(
    report: Report, color: bool, width: int, verbose: bool, fail_on: Severity | None, fold: bool
) -> str:
    lines = _lines(report, width, verbose, fail_on, fold and not verbose)
    text = "".join(f"{line if color else click.unstyle(line).rstrip()}\n" for line in lines)
    return without_ci_commands(text)


def _lines(
    report: Report, width: int, verbose: bool, fail_on: Severity | None, fold: bool
) -> Iterator[str]:
    labels, problems, sources = label_jobs(report.jobs), group_problems(report), Sources()
    only_changes = report.comparison is not None and not verbose
    shown = [one for one in problems if not only_changes or _is_news(one, report, fail_on)]
    opening = summary(report, shown) if fold and not only_changes else []
    yield from opening
    yield from test_summary.outputs(report.tests, verbose)
    judged = [problem for problem in shown if verbose or not is_unjudged(problem.finding)]
    parts = list(sections(judged, fail_on)) if fold else [Section(judged)]
    for section in parts:
        for problem in section.in_full:
            yield from Diagnostic(problem, report, labels, sources, width, verbose).lines()
            yield ""
        if lines := list(section.folded_lines()):
            yield from (*lines, "")
    if not verbose:
        yield from _unjudged(shown)
    has_table = not (opening and _is_library(report))
    yield from _how_to_unfold(parts, has_table)
    if report.jobs:
        if verbose:
            yield from stages.stage_details(report.jobs, labels)
        if has_table and not only_changes:
            yield from table(report.jobs, labels, problems, width, verbose)
            yield ""
        if report.comparison:
            yield from changes.lines(report, labels, verbose)
        if hidden := len(lines_of(problems)) - len(lines_of(shown)):
            yield f"--verbose shows {count(hidden, 'finding')} from before, and every job."
        yield from stages.reasons(report.jobs)
        yield from releases(report)
    yield from test_summary.summary(report.tests, verbose)
    yield verdict(report, problems)


def _unjudged(problems: Sequence[Problem]) -> Iterator[str]:
    notes = [problem.finding for problem in problems if is_unjudged(problem.finding)]
    if lines := {(note.file, note.line) for note in notes}:
        number = "" if len(notes) == len(lines) else f" ({count(len(notes), 'note')})"
        what = f"accesses on {count(len(lines), 'line')} were not judged{number}"
        yield f"{title_of(notes[0])}: {what}; -v lists them"
        yield ""


def _is_library(report: Report) -> bool:
    """Whether a row for each job would compare nothing, and only bury the findings."""
    is_ranked = any(ESTIMATE in job.metrics for job in report.jobs)
    return len(kernels_of(report)) > MOST_KERNELS and not is_ranked


def _how_to_unfold(parts: Sequence[Section], has_table: bool) -> Iterator[str]:
    folded = len(lines_of(problem for part in parts for problem in (*part.listed, *part.counted)))
    hidden = [count(folded, "folded finding")] if folded else []
    hidden += [] if has_table else ["the table of jobs"]
    if hidden:
        yield f"--all shows {' and '.join(hidden)}. Narrow it with --select RULE or -k KERNEL."
        yield ""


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


def _is_planned(report: Report) -> bool:
    return "stale" in {stage.status for job in report.jobs for stage in job.stages}


def releases(report: Report) -> list[str]:
    return (
        [f"The compilers correspond to {' and '.join(report.releases)}."] if report.releases else []
    )


def verdict(report: Report, problems: Sequence[Problem]) -> str:
    """The closing line, such as `2 jobs, 1 warning. 12 stages: 2 ran, 10 cached.`"""
    parts = [count(len(report.jobs), "job")]
    if report.unfinished:
        parts.append(click.style(f"{report.unfinished:,} more not finished", "red", bold=True))
    failed, known = count_failures(report)
    if failed:
        parts.append(click.style(f"{failed:,} failed", "red", bold=True))
    if known:
        parts.append(f"{known:,} failed (known)")
    found = count_findings(problems)
    for severity in filter(found.get, reversed(SEVERITIES)):
        parts.append(click.style(count(found[severity], severity), COLORS[severity], bold=True))
    if words := nothing_checked(report):
        parts.append(click.style(words, "red", bold=True))
    elif not problems and not _is_planned(report):
        message = "no new findings" if report.known else "no findings"
        parts.append(click.style(message, "green", bold=True))
    if report.known:
        parts.append(f"{report.known:,} in the baseline")
    return f"{', '.join(parts)}. {stages.tally(report.jobs)}."
