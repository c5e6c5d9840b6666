"""The table that compares jobs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import click

from tritonpipe.backends import BACKENDS, backend_of
from tritonpipe.model.figure import ESTIMATE
from tritonpipe.model.result import JobResult
from tritonpipe.report.humanize import count, one_line, wrap
from tritonpipe.report.labels import Label, format_config
from tritonpipe.report.metrics import estimate_of, format_figure, headings, limit_of
from tritonpipe.report.problems import Occurrence, Problem, findings_by_job, merged_counts
from tritonpipe.report.stages import job_status
from tritonpipe.report.terminal.columns import GAP, Cell, Column, counts_cell, side_by_side, widest

MOST_ROWS = 100
_BEST_ROWS = 5
_LONGEST_GENERATED_NAME = 50
_MOST_CONFIG_COLUMNS = 8
_MOST_WIDTH_OF_CONFIG_COLUMNS = 80
_LEAST_CONFIG_WIDTH = 40


class Entry(NamedTuple):
    job: JobResult
    label: Label
    findings: Mapping[int, Occurrence]


Row: TypeAlias = list[Entry]
"""One job, or in a large report all the jobs of a kernel and target."""


def table(
    jobs: Sequence[JobResult],
    labels: Sequence[Label],
    problems: Sequence[Problem],
    width: int,
    verbose: bool,
) -> Iterator[str]:
    findings = findings_by_job(problems)
    entries = [Entry(job, labels[index], findings[index]) for index, job in enumerate(jobs)]
    families = defaultdict(list)
    for entry in entries:
        families[entry.label.kernel, entry.label.target, entry.label.toolchain].append(entry)
    rows = [sorted(row, key=lambda entry: estimate_of(entry.job)) for row in families.values()]
    if ranked := [row for row in rows if ESTIMATE in row[0].job.metrics]:
        entries = [entry for row in rows for entry in row]
    if verbose or len(entries) <= MOST_ROWS:
        yield from _fitted([[entry] for entry in entries], width, verbose)
        return
    if hidden := max(len(rows) - MOST_ROWS, 0):
        rows = sorted(rows, key=_problem_counts, reverse=True)[:MOST_ROWS]
    yield from _fitted(rows, width)
    if best := [[entry] for row in ranked for entry in row[:_BEST_ROWS]][:MOST_ROWS]:
        yield from ("", "The lowest estimates:", *_fitted(best, width))
    rest = f"and {count(hidden, 'more row')} with no more trouble than these; " if hidden else ""
    yield click.style(f"{rest}--verbose lists all {len(jobs):,} jobs", dim=True)


def _fitted(rows: list[Row], width: int, verbose: bool = False) -> list[str]:
    """Families of back ends have no figure in common, so a table for each is narrower."""
    lines = _draw(rows, width, verbose)
    if widest(lines) <= width:
        return lines
    families: dict[str, list[Row]] = {backend.family: [] for backend in BACKENDS.values()}
    for row in rows:
        families[backend_of(row[0].job.target).family].append(row)
    tables = (_draw(family, width, verbose) for family in families.values() if family)
    return [line for lines in tables for line in ("", *lines)][1:]


def _problem_counts(row: Row) -> tuple[int, int]:
    failed = sum(entry.job.status == "failed" for entry in row)
    return failed, sum(len(entry.findings) for entry in row)


def _names(rows: list[Row]) -> Iterator[Column]:
    yield "kernel", [Cell(_kernel_name(row[0].job, row[0].label)) for row in rows]
    for field in ("target", "toolchain"):
        yield field, [Cell(getattr(row[0].label, field)) for row in rows]


def _kernel_name(result: JobResult, label: Label) -> str:
    """Inductor lists every fused operation in a name, and ends it with the kernel's number."""
    name = label.kernel
    is_long = result.job.kernel.generated_from is not None and len(name) > _LONGEST_GENERATED_NAME
    return f"{name[: _LONGEST_GENERATED_NAME - 15]}...{name[-12:]}" if is_long else name


def _configs(rows: list[Row], room: int) -> list[Column]:
    """A column for each config key if all rows have the same few, and otherwise one column."""
    configs = [row[0].label.varying if len(row) == 1 else {} for row in rows]
    shapes = set(map(tuple, filter(None, configs)))
    if len(shapes) == 1 and len(keys := shapes.pop()) <= _MOST_CONFIG_COLUMNS:
        columns = [
            (one_line(key), [Cell(config.get(key, ""), figure=True) for config in configs])
            for key in keys
        ]
        if widest(side_by_side(columns)) <= max(room, _MOST_WIDTH_OF_CONFIG_COLUMNS):
            return columns
    width = max(room, _LEAST_CONFIG_WIDTH)
    return [("config", [Cell("\n".join(wrap(format_config(one), width))) for one in configs])]


def _results(rows: list[Row], verbose: bool) -> Iterator[Column]:
    groups = [[entry.job for entry in row] for row in rows]
    yield "status", [_status(jobs) for jobs in groups]
    every = [job for jobs in groups for job in jobs]
    has_estimates = any(ESTIMATE in job.metrics for job in every)
    for metric, heading in headings(every, verbose).items():
        yield heading, [_metric(jobs, metric) for jobs in groups]
        if metric == ESTIMATE or verbose or not has_estimates:
            yield "limited by", [_limiter(jobs, metric) for jobs in groups]
    yield "findings", [counts_cell(merged_counts(entry.findings for entry in row)) for row in rows]


def _status(jobs: list[JobResult]) -> Cell:
    statuses = Counter(map(job_status, jobs))
    color = "red" if "failed" in statuses else "green" if set(statuses) == {"ok"} else "yellow"
    if len(jobs) == 1:
        return Cell(next(iter(statuses)), color)
    return Cell(", ".join(f"{number:,} {status}" for status, number in statuses.items()), color)


def _metric(jobs: list[JobResult], metric: str) -> Cell:
    values = [job.metrics[metric] for job in jobs if metric in job.metrics]
    if not values:
        return Cell("", figure=True)
    least, most = min(values), max(values)
    limit = limit_of(jobs[0], metric) or most
    text = " to ".join(format_figure(metric, value, limit) for value in sorted({least, most}))
    return Cell(text, "red" if most > limit else None, figure=True)


def _limiter(jobs: list[JobResult], metric: str) -> Cell:
    return Cell(jobs[0].limited_by.get(metric, "") if len(jobs) == 1 else "")


def _draw(rows: list[Row], width: int, verbose: bool) -> list[str]:
    names, results = list(_names(rows)), list(_results(rows, verbose))
    room = width - widest(side_by_side([*names, *results])) - len(GAP)
    return side_by_side([*names, *_configs(rows, room), *results])
