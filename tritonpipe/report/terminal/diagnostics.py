"""Draws one problem for the terminal, in the manner of rustc."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import click
from msgspec.structs import replace

from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.location import Location
from tritonpipe.model.result import Report
from tritonpipe.model.testing import failed_test
from tritonpipe.report.humanize import (
    cell_width,
    count,
    first_few,
    one_line,
    printable,
    trim_log,
    wrap,
)
from tritonpipe.report.labels import Label, also_in
from tritonpipe.report.problems import Problem, file_and_line, other_places
from tritonpipe.report.spans import Sources, Span

COLORS = {"error": "red", "warning": "yellow", "note": "cyan"}
_MOST_PLACES = 6
_MOST_CONFIG_VALUES = 6

_frame = partial(click.style, fg="blue", bold=True)


def title_of(finding: Finding) -> str:
    """Such as `warning[unaligned-access]`, in its colour."""
    title = f"{finding.severity}[{one_line(finding.rule)}]"
    return click.style(title, COLORS[finding.severity], bold=True)


@dataclass
class Mark:
    """An underline, with a message beside it."""

    span: Span
    message: str = ""
    primary: bool = False


@dataclass
class Diagnostic:
    problem: Problem
    report: Report
    labels: Sequence[Label]
    sources: Sources
    width: int
    verbose: bool

    def __post_init__(self) -> None:
        self.finding = self.problem.finding
        self.color = COLORS[self.finding.severity]
        self.marks: dict[str, list[Mark]] = {}
        self.unseen: list[Related] = []
        self._mark_places()
        lines = (mark.span.line for marks in self.marks.values() for mark in marks)
        self.margin = " " * max(2, len(str(max(lines, default=0))))

    def lines(self) -> Iterator[str]:
        finding = self.finding
        yield title_of(finding) + click.style(f": {one_line(finding.message)}", bold=True)
        if origin := self._origin():
            yield f"{self.margin}{_frame('-->')} {origin}"
        for file, marks in self.marks.items():
            if file != finding.file:
                place = one_line(str(Location(file, marks[0].span.line)))
                yield f"{self.margin}{_frame(':::')} {place}"
            yield from self._excerpt(file, marks)
        for detail in finding.details:
            yield from self._remark(detail)
        for related in self.unseen if self.verbose else self.unseen[:_MOST_PLACES]:
            yield from self._remark(f"{file_and_line(related.location)}: {related.message}")
        if not self.verbose and (hidden := len(self.unseen[_MOST_PLACES:])):
            yield from self._remark(f"and {count(hidden, 'more place')}")
        if self.problem.parts and not failed_test(finding):
            yield from self._remark(
                f"{count(len(self.problem.parts), finding.severity)} with one cause"
            )
        labels = [self.labels[job] for job in self.problem.jobs]
        if len(labels) > 1:
            yield from self._remark(also_in(labels[1:], labels[0]))
        tests = (failed_test(other.finding) for other in self.problem.occurrences[1:])
        if others := [test.rpartition("::")[2] for test in tests if test]:
            yield from self._remark(f"also {first_few(others, 3)}")
        yield from self._log()
        if finding.help:
            yield from self._remark(finding.help, "help: ")

    def _mark_places(self) -> None:
        """Marks the finding, its cause, and a limited number of other places."""
        finding = self.finding
        if span := self.sources.span(finding.location, finding.caret):
            self.marks[finding.file] = [Mark(span, primary=True)]
        places = [
            *((related, "") for related in other_places(finding)),
            *((_repeat_note(other, finding), other.caret) for other in self.problem.other_lines),
        ]
        for index, (related, callee) in enumerate(dict.fromkeys(places)):
            span = self.sources.span(related.location, callee)
            if span and (self.verbose or index < _MOST_PLACES):
                self.marks.setdefault(related.location.file, []).append(Mark(span, related.message))
            else:
                self.unseen.append(related)

    def _origin(self) -> str:
        finding, job = self.finding, self.problem.occurrences[0].job
        columns = self.sources.columns(finding.location, finding.caret)
        place = one_line(str(Location(finding.file, finding.line, columns[0] if columns else 0)))
        if job is None:
            target = finding.data["target"] if failed_test(finding) else ""
            return f"{place}   {click.style(target, dim=True)}" if target else place
        label, config = self.labels[job], self.report.jobs[job].config
        if not label.varying and len(config) <= _MOST_CONFIG_VALUES:
            label = replace(label, varying=config)
        return f"{place}   {click.style(str(label), dim=True)}".lstrip()

    def _excerpt(self, file: str, marks: list[Mark]) -> Iterator[str]:
        source = self.sources.file(file).lines
        numbers = {mark.span.line for mark in marks}
        if file == self.finding.file and marks[0].primary:
            numbers.add(self.finding.line)
        # A gap of one line is filled, since "..." would take as much room.
        numbers |= {number + 1 for number in numbers if number + 2 in numbers}
        yield _frame(f"{self.margin} |")
        for number in sorted(numbers):
            if number > min(numbers) and number - 1 not in numbers:
                yield _frame("...")
            here = [mark for mark in marks if mark.span.line == number]
            yield from self._source_line(number, source[number - 1], here)

    def _source_line(self, number: int, text: str, marks: list[Mark]) -> Iterator[str]:
        room = max(self.width, 100)
        left = max(marks[0].span.start - room // 4, 0) if marks and len(text) > room else 0
        cut = "..." if left else ""

        def shown(end: int) -> str:
            return cut + printable(text[left : min(end, left + room)]).replace("\t", "    ")

        rest = "..." if len(text) > left + room else ""
        yield f"{_frame(f'{number:>{len(self.margin)}} |')} {shown(len(text))}{rest}".rstrip()
        underlined = set()
        for mark in _merged(marks):
            start, end = cell_width(shown(mark.span.start)), cell_width(shown(mark.span.end))
            stroke = " " if mark.span in underlined else "^" if mark.primary else "-"
            underlined.add(mark.span)
            underline = stroke * max(end - start, 1)
            marked = f"{underline} {one_line(mark.message)}".rstrip()
            painted = click.style(marked, self.color, bold=True) if mark.primary else _frame(marked)
            yield f"{_frame(f'{self.margin} |')} {' ' * start}{painted}"

    def _remark(self, text: str, title: str = "") -> Iterator[str]:
        for index, line in enumerate(wrap(title + text, self.width - len(self.margin) - 3)):
            if index:
                yield f"{self.margin}   {line}"
            else:
                heading = click.style(title, "green", bold=True) if title else ""
                yield f"{self.margin} {_frame('=')} {heading}{line[len(title) :]}"

    def _log(self) -> Iterator[str]:
        if not (log := self.problem.occurrences[0].log):
            return
        yield from self._remark("the compiler said:")
        shown = log if self.verbose else "\n".join(trim_log(log))
        for line in wrap(shown, self.width - len(self.margin) - 5):
            yield f"{self.margin}     {click.style(line, dim=True)}"


def _repeat_note(other: Finding, first: Finding) -> Related:
    """The note for another line with the same cause. It does not repeat the cause."""
    message = other.message.removesuffix(f": {first.cause.message}" if first.cause else "")
    return Related(other.location, "here too" if other.message == first.message else message)


def _merged(marks: list[Mark]) -> list[Mark]:
    """The finding's own underline takes the message of another mark on the same span."""
    if marks and marks[0].primary:
        for mark in marks[1:]:
            if mark.span == marks[0].span:
                rest = [other for other in marks[1:] if other is not mark]
                return [Mark(mark.span, mark.message, primary=True), *rest]
    return marks
