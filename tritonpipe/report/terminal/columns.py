"""Lays out the columns of a table."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import click

from tritonpipe.model.finding import SEVERITIES, Severity
from tritonpipe.report.humanize import cell_width, count

GAP = "  "


class Cell(NamedTuple):
    text: str
    color: str | None = None
    figure: bool = False


Column: TypeAlias = tuple[str, list[Cell]]


def side_by_side(columns: Iterable[Column]) -> list[str]:
    """A column with no text is left out. A cell with several lines makes its row taller."""
    filled = [(heading, cells) for heading, cells in columns if any(cell.text for cell in cells)]
    rows = zip(*(cells for _, cells in filled), strict=True)
    heights = [max(cell.text.count("\n") for cell in row) + 1 for row in rows]
    drawn = [_column(heading, list(_by_line(cells, heights))) for heading, cells in filled]
    return [GAP.join(row).rstrip() for row in zip(*drawn, strict=True)]


def widest(lines: Iterable[str]) -> int:
    return max((cell_width(click.unstyle(line)) for line in lines), default=0)


def counts_cell(counts: Counter[Severity]) -> Cell:
    found = filter(counts.get, reversed(SEVERITIES))
    return Cell(", ".join(count(counts[severity], severity) for severity in found))


def _by_line(cells: list[Cell], heights: list[int]) -> Iterator[Cell]:
    for cell, height in zip(cells, heights, strict=True):
        lines = cell.text.split("\n")
        yield from (cell._replace(text=line) for line in lines + [""] * (height - len(lines)))


def _column(heading: str, cells: list[Cell]) -> list[str]:
    width = max(cell_width(heading), *(cell_width(cell.text) for cell in cells))

    def padded(text: str, painted: str) -> str:
        padding = " " * (width - cell_width(text))
        return padding + painted if cells[0].figure else painted + padding

    body = (padded(text, click.style(text, color) if color else text) for text, color, _ in cells)
    return [padded(heading, click.style(heading, bold=True)), *body]
