"""What `fix` prints: the changes with the compiler's figures, what is left, and the diff."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import click

from tritonpipe.backends import metrics
from tritonpipe.fixes.outcome import Change, Fixes, Remaining
from tritonpipe.model.figure import ESTIMATE
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult
from tritonpipe.report.humanize import (
    count,
    first_few,
    format_value,
    one_line,
    printable,
    without_ci_commands,
)
from tritonpipe.report.metrics import format_figure, headings, limit_of
from tritonpipe.report.problems import file_and_line, nothing_checked
from tritonpipe.report.terminal.diagnostics import COLORS, title_of

_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}
_MOST_VALUES = 6
Results = Sequence[JobResult]


def render(fixes: Fixes, written: bool) -> Iterator[str]:
    """Lines with colours in them. `patch` skips all but the diff."""
    for change in fixes.changes:
        yield from _change(change, click.style("fix", "green", bold=True))
    for path in fixes.ported:
        yield f"{click.style('ported', 'green', bold=True)}: {_place(Location(path))}\n"
    if fixes.diff:
        yield from _diff(fixes.diff.removesuffix("\n").split("\n"))
    for change in fixes.withheld:
        yield from _change(change, click.style("needs --unsafe", "yellow", bold=True))
    for remaining in fixes.remaining:
        yield from _remaining(remaining)
    for left in fixes.unported:
        label = click.style("not ported", "yellow", bold=True)
        yield f"{label}: {_place(left.location)}: {one_line(left.message)}"
    for note in fixes.after.notes:
        yield f"{title_of(note)}: {_place(note.location)}: {one_line(note.message)}"
        yield from (f"   = {one_line(detail)}" for detail in note.details)
    yield _verdict(fixes, written)


def _diff(lines: list[str]) -> Iterator[str]:
    shown = [
        without_ci_commands(printable(line.removesuffix("\r"))) + "\r" * line.endswith("\r")
        for line in lines
    ]
    yield from (click.style(line, _DIFF_COLORS.get(line[:1])) for line in shown)
    yield ""
    if shown != lines:
        yield "A control character or a CI command is altered in this diff: do not use `patch`.\n"


def _place(location: Location) -> str:
    return one_line(file_and_line(location))


def _change(change: Change, label: str) -> Iterator[str]:
    yield f"{label}[{', '.join(change.rules)}]: {one_line(change.summary)}"
    yield f"  --> {_place(change.location)}   {one_line(change.kernel)}"
    yield from (f"   = checked: {one_line(claim)}" for claim in change.claims.checked)
    yield from (f"   = not checked: {one_line(gap)}" for gap in change.claims.unchecked)
    if change.claims.assumed:
        yield f"   = assumes: {one_line(change.claims.assumed)}"
    if change.unsafe:
        yield f"   = {click.style('unsafe', 'yellow', bold=True)}: {one_line(change.unsafe)}"
    for target in dict.fromkeys(result.target for result in change.before):
        before, after = (
            [result for result in results if result.target == target]
            for results in (change.before, change.after)
        )
        rows = [(str(target), "before", "after"), *_rows(before, after)]
        widths = [max(len(row[column]) for row in rows) for column in range(2)]
        yield ""
        for name, old, new in rows:
            yield f"     {name:{widths[0]}}  {old:{widths[1]}}  {new}"
    yield ""


def _rows(before: Results, after: Results) -> Iterator[tuple[str, str, str]]:
    for name in dict.fromkeys(name for result in (*before, *after) for name in result.config):
        old, new = _values(before, name), _values(after, name)
        if old != new:
            yield one_line(name), old, new
    figures: list[tuple[str, Callable[[Results], str]]] = [("programs", _programs)]
    figures += [
        (heading, partial(_figure, metric=name))
        for name, heading in headings([*before, *after]).items()
    ]
    for heading, figure in (*figures, ("findings", _findings)):
        if {figure(before), figure(after)} - {"-", "0 B"}:
            yield heading, figure(before), figure(after)


def _values(results: Results, name: str) -> str:
    values = dict.fromkeys(format_value(result.config.get(name, "default")) for result in results)
    return first_few(list(values), _MOST_VALUES)


def _programs(results: Results) -> str:
    return str(
        max((math.prod(result.job.grid) for result in results if result.job.grid), default="-")
    )


def _figure(results: Results, metric: str) -> str:
    """The worst of the jobs'. An autotuner runs the fastest, so an estimate shows both ends."""
    values = [result.metrics[metric] for result in results if metric in result.metrics]
    if not values:
        return "-"
    limit = limit_of(results[0], metric) or math.inf
    least, most = (format_figure(metric, end(values), limit) for end in (min, max))
    if metric == ESTIMATE and least != most:
        return f"{least} to {most}"
    return least if metrics()[metric].is_share else most


def _findings(results: Results) -> str:
    rules = Counter(
        finding.rule
        for result in results
        for finding in result.findings
        if finding.reaches("warning")
    )
    return ", ".join(f"{rule} x{n}" if n > 1 else rule for rule, n in rules.items()) or "none"


def _remaining(remaining: Remaining) -> Iterator[str]:
    finding = remaining.finding
    label = click.style(f"not fixed[{finding.rule}]", COLORS[finding.severity], bold=True)
    yield f"{label}: {one_line(finding.message)}"
    yield f"  --> {_place(finding.location)}   {one_line(remaining.kernel)}"
    if remaining.reason:
        cause = f" ({_place(remaining.cause)})" if remaining.cause else ""
        yield f"   = why: {one_line(remaining.reason)}{cause}"
    if finding.help:
        yield f"   = help: {one_line(finding.help)}"
    yield ""


def _verdict(fixes: Fixes, written: bool) -> str:
    sentences = ["No changes."]
    if fixes.files:
        made = count(len(fixes.changes) + len(fixes.ported), "change")
        files = count(len(fixes.files), "file")
        sentences = [
            f"Wrote {made} to {files}." if written else f"{made} to {files}: apply with --write."
        ]
    if fixes.withheld:
        sentences.append(f"{count(len(fixes.withheld), 'change')} withheld: allow with --unsafe.")
    if fixes.remaining:
        sentences.append(f"{count(len(fixes.remaining), 'finding')} left.")
    if words := nothing_checked(fixes.after):
        sentences.append(f"{words.capitalize()}.")
    return " ".join(sentences)
