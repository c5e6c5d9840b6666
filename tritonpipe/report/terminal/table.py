"""The table that compares jobs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import click

from tritonpipe.backends import BACKENDS, backend_of
from tritonpipe.model.figure import ESTIMATE
from tritonpipe.model.finding import SEVERITIES
from tritonpipe.model.result import JobResult
from tritonpipe.report.humanize import cell_width, count, one_line
from tritonpipe.report.labels import Label, format_config
from tritonpipe.report.metrics import estimate_of, format_figure, headings, limit_of
from tritonpipe.report.stages import job_status

MOST_ROWS = 100
_BEST_ROWS = 5
_MOST_CONFIG_COLUMNS = 8


class Cell(NamedTuple):
    text: str
    color: str | None = None
    figure: bool = False


Row: TypeAlias = list[tuple[JobResult, Label]]
"""One job, or in a large report all the jobs of a kernel and target."""
Column: TypeAlias = tuple[str, list[Cell]]


def table(
    jobs: Sequence[JobResult], labels: Sequence[Label], width: int, verbose: bool
) -> Iterator[str]:
    pairs = list(zip(jobs, labels, strict=True))
    families = defaultdict(list)
    for job, label in pairs:
        families[label.kernel, label.target, label.toolchain].append((job, label))
    rows = [sorted(row, key=lambda pair: estimate_of(pair[0])) for row in families.values()]
    if ranked := [row for row in rows if ESTIMATE in row[0][0].metrics]:
        pairs = [pair for row in rows for pair in row]
    if verbose or len(pairs) <= MOST_ROWS:
        yield from _fitted([[pair] for pair in pairs], width, verbose)
        return
    if hidden := max(len(rows) - MOST_ROWS, 0):
        rows = sorted(rows, key=_problem_counts, reverse=True)[:MOST_ROWS]
    yield from _fitted(rows, width)
    if best := [[pair] for row in ranked for pair in row[:_BEST_ROWS]][:MOST_ROWS]:
        yield from ("", "The lowest estimates:", *_fitted(best, width))
    rest = f"and {count(hidden, 'more row')} with no more trouble than these; " if hidden else ""
    yield click.style(f"{rest}--verbose lists all {len(jobs):,} jobs", dim=True)


def _fitted(rows: list[Row], width: int, verbose: bool = False) -> list[str]:
    """Families of back ends have no figure in common, so a table for each is narrower."""
    lines = _draw(rows, verbose)
    if max(cell_width(click.unstyle(line)) for line in lines) <= width:
        return lines
    families: dict[str, list[Row]] = {backend.family: [] for backend in BACKENDS.values()}
    for row in rows:
        families[backend_of(row[0][0].target).family].append(row)
    return [
        line for family in families.values() if family for line in ("", *_draw(family, verbose))
    ][1:]


def _problem_counts(row: Row) -> tuple[int, int]:
    return sum(job.status == "failed" for job, _ in row), sum(len(job.findings) for job, _ in row)


def _names(rows: list[Row]) -> Iterator[Column]:
    for field in ("kernel", "target", "toolchain"):
        yield field, [Cell(getattr(row[0][1], field)) for row in rows]


def _configs(rows: list[Row]) -> Iterator[Column]:
    """A column for each config key if all rows have the same keys, and otherwise one column."""
    configs = [row[0][1].varying if len(row) == 1 else {} for row in rows]
    shapes = set(map(tuple, filter(None, configs)))
    if len(shapes) == 1 and len(keys := shapes.pop()) <= _MOST_CONFIG_COLUMNS:
        for key in keys:
            yield one_line(key), [Cell(config.get(key, ""), figure=True) for config in configs]
    else:
        yield "config", [Cell(format_config(config)) for config in configs]


def _results(rows: list[Row], verbose: bool) -> Iterator[Column]:
    groups = [[job for job, _ in row] for row in rows]
    yield "status", [_status(jobs) for jobs in groups]
    every = [job for jobs in groups for job in jobs]
    has_estimates = any(ESTIMATE in job.metrics for job in every)
    for metric, heading in headings(every, verbose).items():
        yield heading, [_metric(jobs, metric) for jobs in groups]
        if metric == ESTIMATE or verbose or not has_estimates:
            yield "limited by", [_limiter(jobs, metric) for jobs in groups]
    yield "findings", [_findings(jobs) for jobs in groups]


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
    text = (
        format_figure(metric, most)
        if least == most
        else f"{format_figure(metric, least)} to {format_figure(metric, most)}"
    )
    return Cell(text, "red" if most > limit else None, figure=True)


def _limiter(jobs: list[JobResult], metric: str) -> Cell:
    return Cell(jobs[0].limited_by.get(metric, "") if len(jobs) == 1 else "")


def _findings(jobs: list[JobResult]) -> Cell:
    distinct = {(f.severity, f.rule, f.file, f.line) for job in jobs for f in job.findings}
    tally = Counter(severity for severity, *_ in distinct)
    return Cell(
        ", ".join(
            count(tally[severity], severity) for severity in SEVERITIES[::-1] if tally[severity]
        )
    )


def _draw(rows: list[Row], verbose: bool) -> list[str]:
    columns = [*_names(rows), *_configs(rows), *_results(rows, verbose)]
    drawn = [_column(*column) for column in columns if any(cell.text for cell in column[1])]
    return ["  ".join(row).rstrip() for row in zip(*drawn, strict=True)]


def _column(heading: str, cells: list[Cell]) -> list[str]:
    width = max(cell_width(heading), *(cell_width(cell.text) for cell in cells))

    def padded(text: str, painted: str) -> str:
        padding = " " * (width - cell_width(text))
        return padding + painted if cells[0].figure else painted + padding

    body = (padded(text, click.style(text, color) if color else text) for text, color, _ in cells)
    return [padded(heading, click.style(heading, bold=True)), *body]
