"""Keeps a long report short: the worst problems in full, and a line or two for the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from tritonpipe.model.finding import Finding, Severity
from tritonpipe.report.consequences import Consequence
from tritonpipe.report.humanize import count, first_few, one_line
from tritonpipe.report.problems import Problem, file_and_line, lines_of
from tritonpipe.report.terminal.diagnostics import title_of

_MOST_UNFOLDED = 10
"""Up to this many errors and warnings are all shown in full."""
_MOST_NOTES = 3
_MOST_OF_A_RULE = 3
_MOST_MILD = 5
_MOST_PLACES = 2


@dataclass(frozen=True)
class Section:
    """Problems of one severity and consequence."""

    in_full: Sequence[Problem]
    listed: Sequence[Problem] = ()
    """Each has a line, since it fails the run or makes the kernel wrong."""
    counted: Sequence[Problem] = ()
    """Each rule has a line."""

    def folded_lines(self) -> Iterator[str]:
        for line in lines_of(self.listed):
            place = one_line(file_and_line(line.finding.location))
            yield ": ".join(
                filter(None, (title_of(line.finding), place, one_line(line.finding.message)))
            )
        by_rule = defaultdict(list)
        for line in lines_of(self.counted):
            by_rule[line.finding.rule].append(line.finding)
        seen = {problem.finding.rule for problem in self.in_full}
        for rule, findings in by_rule.items():
            yield from _rule_lines(findings, rule in seen)


def sections(problems: Sequence[Problem], fail_on: Severity | None) -> Iterator[Section]:
    """`problems` are in the report's order, which the sections keep."""
    notes = sum(problem.finding.severity == "note" for problem in problems)
    for (severity, consequence), group in groupby(problems, _kind):
        members = list(group)
        is_short = (
            notes <= _MOST_NOTES if severity == "note" else len(problems) - notes <= _MOST_UNFOLDED
        )
        if is_short:
            yield Section(members)
            continue
        is_serious = severity == "error" or (
            severity == "warning" and consequence <= Consequence.WRONG_RESULTS
        )
        fails = fail_on is not None and members[0].finding.reaches(fail_on)
        room = len(members) if is_serious else _MOST_MILD if fails or severity == "warning" else 0
        in_full, rest = _first_of_each_rule(members, room)
        yield (
            Section(in_full, listed=rest) if is_serious or fails else Section(in_full, counted=rest)
        )


def _kind(problem: Problem) -> tuple[Severity, Consequence]:
    return problem.finding.severity, problem.consequence


def _first_of_each_rule(problems: list[Problem], room: int) -> tuple[list[Problem], list[Problem]]:
    first: list[Problem] = []
    rest: list[Problem] = []
    seen: Counter[str] = Counter()
    for problem in problems:
        seen[problem.finding.rule] += 1
        fits = len(first) < room and seen[problem.finding.rule] <= _MOST_OF_A_RULE
        (first if fits else rest).append(problem)
    return first, rest


def _rule_lines(findings: list[Finding], follows_others: bool) -> Iterator[str]:
    first = findings[0]
    places = [one_line(file_and_line(finding.location)) for finding in findings if finding.file]
    number = f"{len(findings):,} more" if follows_others else count(len(findings), first.severity)
    where = f", at {first_few(list(dict.fromkeys(places)), _MOST_PLACES)}" if places else ""
    yield f"{title_of(first)}: {number}{where}"
    if not follows_others:
        yield f"   = {'the first: ' if len(findings) > 1 else ''}{one_line(first.message)}"
