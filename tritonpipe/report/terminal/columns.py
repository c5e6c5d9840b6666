"""Lays out the columns of a table."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import click

from tritonpipe.model.finding import SEVERITIES, Severity
from tritonpipe.report.humanize import cell_width, count


class Cell(NamedTuple):
    text: str
    color: str | None = None
    figure: bool = False


Column: TypeAlias = tuple[str, list[Cell]]


def side_by_side(columns: Iterable[Column]) -> list[str]:
    """A column with no text is left out."""
    drawn = [_column(*column) for column in columns if any(cell.text for cell in column[1])]
    return ["  ".join(row).rstrip() for row in zip(*drawn, strict=True)]


def counts_cell(counts: Counter[Severity]) -> Cell:
    found = filter(counts.get, reversed(SEVERITIES))
    return Cell(", ".join(count(counts[severity], severity) for severity in found))


def _column(heading: str, cells: list[Cell]) -> list[str]:
    width = max(cell_width(heading), *(cell_width(cell.text) for cell in cells))

    def padded(text: str, painted: str) -> str:
        padding = " " * (width - cell_width(text))
        return padding + painted if cells[0].figure else painted + padding

    body = (padded(text, click.style(text, color) if color else text) for text, color, _ in cells)
    return [padded(heading, click.style(heading, bold=True)), *body]
