"""Gathers a report's findings into problems: one for each thing that the user has to change."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import TypeVar

from msgspec import Struct

from tritonpipe.backends import backend_of
from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import SEVERITIES, Finding, Related, Severity
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, Report
from tritonpipe.model.rules import BUDGET_EXCEEDED, COMPILE_ERROR
from tritonpipe.model.testing import failed_test
from tritonpipe.report.consequences import Consequence, consequence_of, share_of_work

_Item = TypeVar("_Item")


class Occurrence(Struct, frozen=True, gc=False):
    """A finding, and the job in which it came up."""

    finding: Finding
    job: int | None
    """An index into the report's jobs. None for one of its notes."""
    failure: Failure | None = None
    """The failure that the finding accounts for."""

    @property
    def consequence(self) -> Consequence:
        return consequence_of(self.finding, self.failure is not None)

    @property
    def log(self) -> str:
        """The compiler's own words, if they add anything to the finding's."""
        log = self.failure.log.strip() if self.failure else ""
        return "" if log in self.finding.message else log


class Problem(Struct, frozen=True):
    """Findings of one rule and severity with one cause, from any number of jobs."""

    occurrences: list[Occurrence]
    """The first is shown. They are sorted by severity, then the cause's own line, then cost."""
    parts: list["Problem"] = []
    """A problem for each of its lines. Empty if it has only one."""

    @property
    def finding(self) -> Finding:
        return self.occurrences[0].finding

    @property
    def consequence(self) -> Consequence:
        return self.occurrences[0].consequence

    @property
    def by_line(self) -> list["Problem"]:
        """Each is one finding in every count, however many jobs have it."""
        return self.parts or [self]

    @property
    def jobs(self) -> list[int]:
        return list(
            dict.fromkeys(
                occurrence.job for occurrence in self.occurrences if occurrence.job is not None
            )
        )

    @property
    def other_lines(self) -> list[Finding]:
        """A finding for each further line that the same cause affects."""
        lines = {(part.finding.file, part.finding.line): part.finding for part in self.parts}
        lines.pop((self.finding.file, self.finding.line), None)
        return sorted(lines.values(), key=lambda finding: finding.location)


def group_problems(report: Report) -> list[Problem]:
    """By severity, then by consequence, and slow ones by their share of the kernel's work."""
    families = [backend_of(job.target).family for job in report.jobs]

    def family(occurrence: Occurrence) -> str:
        return "" if occurrence.job is None else families[occurrence.job]

    lines = [
        Problem(sorted(group, key=_display_order))
        for group in _grouped(occurrences(report), lambda one: one, _line_key, family)
    ]
    causes = _grouped(lines, lambda line: line.occurrences[0], _cause_key, family)
    return sorted(map(_joined, causes), key=partial(_report_order, report))


def lines_of(problems: Iterable[Problem]) -> list[Problem]:
    """A problem for each rule and line, in the same order."""
    return [line for problem in problems for line in problem.by_line]


def count_findings(problems: Iterable[Problem]) -> Counter[Severity]:
    return Counter(line.finding.severity for line in lines_of(problems))


def count_failures(report: Report) -> tuple[int, int]:
    """How many jobs failed anew, and how many as the baseline records. Excused ones are neither."""
    failed = [job for job in report.jobs if job.status == "failed" and not job.excuse]
    known = sum(job.known_failure for job in failed)
    return len(failed) - known, known


def nothing_checked(report: Report) -> str:
    """Says so if the run fails for that reason. Otherwise empty."""
    if not report.checked_nothing:
        return ""
    return "nothing was checked" + (": these compilers can check no job" if report.jobs else "")


def findings_by_job(problems: Iterable[Problem]) -> dict[int | None, dict[int, Occurrence]]:
    """For each job its findings, under numbers that are equal where jobs share a finding.

    To count the findings of several jobs, merge their dicts with `merged_counts`.
    """
    by_job: dict[int | None, dict[int, Occurrence]] = defaultdict(dict)
    for number, line in enumerate(lines_of(problems)):
        for occurrence in line.occurrences:
            by_job[occurrence.job].setdefault(number, occurrence)
    return by_job


def merged_counts(jobs: Iterable[Mapping[int, Occurrence]]) -> Counter[Severity]:
    """A finding that several jobs have counts once, with the highest severity that it has there."""
    severities: dict[int, Severity] = {}
    for findings in jobs:
        for number, occurrence in findings.items():
            if occurrence.finding.reaches(severities.get(number, "note")):
                severities[number] = occurrence.finding.severity
    return Counter(severities.values())


def failures(job: JobResult) -> Iterator[tuple[Finding, Failure]]:
    """Each failure of the job with the finding that accounts for it.

    That is a `compile-error`, or the error of a pass that read the failed stage. Where the user
    has switched those off, one is created here, so that every failure is reported.
    """
    for stage in job.failed_stages:
        failure = stage.failure or Failure(f"stage '{stage.name}' failed")
        readers = {reader.name for reader in job.stages if stage.name in reader.needs}
        compile_errors = [finding for finding in job.findings if finding.rule == COMPILE_ERROR]
        likeliest_first = [
            *(finding for finding in compile_errors if failure.message in finding.message),
            *(finding for finding in job.findings if finding.rule == stage.outcome),
            *(
                finding
                for finding in job.findings
                if finding.rule in readers and (finding.severity == "error" or job.excuse)
            ),
            *compile_errors,
        ]
        location = failure.location or job.job.kernel.location
        if likeliest_first or not job.excuse:
            yield next(iter(likeliest_first), _compile_error(failure, location)), failure


def _compile_error(failure: Failure, location: Location) -> Finding:
    return Finding(
        rule=COMPILE_ERROR,
        severity="error",
        location=location,
        message=failure.message,
        help=failure.help,
    )


def job_occurrences(job: JobResult, index: int) -> list[Occurrence]:
    new_failures = () if job.known_failure else failures(job)
    explained = [Occurrence(finding, index, failure) for finding, failure in new_failures]
    if not explained:
        return [Occurrence(finding, index) for finding in job.findings]
    taken = {id(occurrence.finding) for occurrence in explained}
    return explained + [
        Occurrence(finding, index) for finding in job.findings if id(finding) not in taken
    ]


def occurrences(report: Report) -> Iterator[Occurrence]:
    yield from (Occurrence(note, None) for note in report.notes)
    for index, job in enumerate(report.jobs):
        yield from job_occurrences(job, index)


def is_unjudged(finding: Finding) -> bool:
    """Whether it only says that a rule could not judge an access. Right kernels have many."""
    return finding.severity == "note" and bool(finding.unchecked_rule)


def other_places(finding: Finding) -> list[Related]:
    return list(dict.fromkeys(filter(None, (finding.cause, *finding.related))))


def places_by_line(finding: Finding) -> list[Related]:
    """Counts equal remarks on one line, which would look like duplicates without a column."""
    remarks = Counter(
        (related.location.file, related.location.line, related.message)
        for related in other_places(finding)
    )
    return [
        Related(Location(file, line), f"{message} ({times} times)" if times > 1 else message)
        for (file, line, message), times in remarks.items()
    ]


def file_and_line(location: Location) -> str:
    """The column is left out, since compilers disagree on what it means."""
    return str(Location(location.file, location.line))


def wording(finding: Finding) -> str:
    """The message without figures and paths. Empty if the rule and line identify the problem."""
    if finding.line and finding.rule not in (COMPILE_ERROR, BUDGET_EXCEEDED):
        return ""
    return _without_figures(finding.message)


def _line_key(finding: Finding) -> Hashable:
    subject = failed_test(finding) or finding.unchecked_rule or wording(finding)
    return finding.rule, finding.file, finding.line, subject


def _cause_key(finding: Finding) -> Hashable:
    if failed_test(finding):
        # Tests that fail alike on one line are shown as one.
        why = _without_figures(finding.message.partition(": ")[2] + finding.help)
        return finding.severity, (finding.rule, finding.file, finding.line, why)
    if finding.cause is None or is_unjudged(finding):
        return finding.severity, _line_key(finding)
    place = finding.cause.location
    return finding.severity, (finding.rule, place.file, place.line, wording(finding))


def _grouped(
    items: Iterable[_Item],
    leader: Callable[[_Item], Occurrence],
    key: Callable[[Finding], Hashable],
    family: Callable[[Occurrence], str],
) -> Iterator[list[_Item]]:
    """A rule may have other advice for each family of back ends, and none may hide another."""
    groups: dict[Hashable, dict[str, list[_Item]]] = defaultdict(lambda: defaultdict(list))
    for item in items:
        occurrence = leader(item)
        groups[key(occurrence.finding)][family(occurrence)].append(item)
    for group in groups.values():
        firsts = [leader(part[0]).finding for part in group.values()]
        if len(firsts) > 1 and len(set(map(_advice, firsts))) > 1:
            yield from group.values()
        else:
            yield [item for part in group.values() for item in part]


def _advice(finding: Finding) -> str:
    return _without_figures(finding.message + finding.help)


def _joined(lines: list[Problem]) -> Problem:
    if len(lines) == 1:
        return lines[0]
    lines.sort(key=lambda line: _display_order(line.occurrences[0]))
    every = (occurrence for line in lines for occurrence in line.occurrences)
    return Problem(sorted(every, key=_display_order), lines)


def _without_figures(text: str) -> str:
    return re.sub(r"\S*/\S*|\b\d[\d.,]*( [KM]i?B)?", "_", text)


def _display_order(occurrence: Occurrence) -> tuple[int, bool, float]:
    finding = occurrence.finding
    is_effect = finding.cause is not None and finding.cause.location.line != finding.line
    return -SEVERITIES.index(finding.severity), is_effect, -finding.cost


def _report_order(report: Report, problem: Problem) -> tuple[int, int, float, float, Location]:
    finding, consequence = problem.finding, problem.consequence
    leaders = [line.occurrences[0] for line in problem.by_line]
    share = sum(
        share_of_work(leader.finding, report.jobs[leader.job])
        for leader in leaders
        if consequence is Consequence.SLOW and leader.job is not None
    )
    cost = max(leader.finding.cost for leader in leaders)
    # Lines in different jobs may add up to more than the whole.
    share = min(share, 1)
    return -SEVERITIES.index(finding.severity), consequence, -share, -cost, finding.location
