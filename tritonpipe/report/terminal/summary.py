"""The opening of a long report: a row for each kernel that needs work, the worst first."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tritonpipe.model.location import display_path
from tritonpipe.model.result import JobResult, Report
from tritonpipe.report.consequences import Consequence
from tritonpipe.report.humanize import count, one_line
from tritonpipe.report.problems import Occurrence, Problem, lines_of, merged_counts
from tritonpipe.report.terminal.columns import Cell, counts_cell, side_by_side
from tritonpipe.report.terminal.diagnostics import COLORS

MOST_KERNELS = 15
_LEAST_PROBLEMS = 5


class Owner(NamedTuple):
    """A kernel. A finding that belongs to no job has only a file."""

    name: str
    file: str


def kernels_of(report: Report) -> set[Owner]:
    return set(map(_kernel, report.jobs))


def summary(report: Report, problems: Sequence[Problem]) -> list[str]:
    """Nothing if the report is short enough to be its own summary."""
    if sum(problem.finding.reaches("warning") for problem in problems) < _LEAST_PROBLEMS:
        return []
    if len(kernels := kernels_of(report)) < 2:
        return []
    found: dict[Owner, dict[int, Occurrence]] = defaultdict(dict)
    # In the report's order, so the first kernel is the one with the worst finding.
    worst: dict[Owner, Occurrence] = {}
    for number, line in enumerate(lines_of(problems)):
        for occurrence in line.occurrences:
            owner = _owner(report, occurrence)
            found[owner].setdefault(number, occurrence)
            if occurrence.finding.reaches("warning"):
                worst.setdefault(owner, occurrence)
    owners = list(worst)[:MOST_KERNELS]
    columns = [
        ("kernel", [Cell(one_line(owner.name)) for owner in owners]),
        ("file", [Cell(one_line(display_path(owner.file))) for owner in owners]),
        ("worst", [_worst(worst[owner]) for owner in owners]),
        ("findings", [counts_cell(merged_counts([found[owner]])) for owner in owners]),
    ]
    rest = list(worst.values())[MOST_KERNELS:]
    return [*side_by_side(columns), *_others(rest, len(kernels - worst.keys())), ""]


def _kernel(job: JobResult) -> Owner:
    return Owner(job.name, job.job.kernel.location.file)


def _owner(report: Report, occurrence: Occurrence) -> Owner:
    if occurrence.job is None:
        return Owner("", occurrence.finding.file)
    return _kernel(report.jobs[occurrence.job])


def _worst(occurrence: Occurrence) -> Cell:
    finding, consequence = occurrence.finding, occurrence.consequence
    words = "" if consequence is Consequence.OTHER else f"{consequence.words}: "
    return Cell(words + one_line(finding.rule), COLORS[finding.severity])


def _others(worst: list[Occurrence], clean: int) -> Iterator[str]:
    if worst:
        kinds = Counter(occurrence.consequence.words for occurrence in worst)
        parts = ", ".join(f"{words}: {number:,}" for words, number in kinds.items())
        yield f"and {len(worst):,} more ({parts})"
    if clean:
        yield f"No error or warning in {count(clean, 'other kernel')}."
