"""Gathers a report's findings into problems: one for each thing that the user has to change."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from msgspec import Struct

from tritonpipe.backends import backend_of
from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import SEVERITIES, Finding, Related
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, Report
from tritonpipe.model.rules import BUDGET_EXCEEDED, COMPILE_ERROR, NOT_CHECKED
from tritonpipe.model.testing import failed_test


class Occurrence(Struct, frozen=True, gc=False):
    """A finding, and the job in which it came up."""

    finding: Finding
    job: int | None
    """An index into the report's jobs. None for one of its notes."""
    failure: Failure | None = None
    """The failure that the finding accounts for."""

    @property
    def log(self) -> str:
        """The compiler's own words, if they add anything to the finding's."""
        log = self.failure.log.strip() if self.failure else ""
        return "" if log in self.finding.message else log


class Problem(Struct, frozen=True):
    """Findings of one rule with one cause, from any number of jobs."""

    occurrences: list[Occurrence]
    """The first is shown. They are sorted by severity, then the cause's own line, then cost."""

    @property
    def finding(self) -> Finding:
        return self.occurrences[0].finding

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
        lines: dict[tuple[str, int], Finding] = {}
        for occurrence in self.occurrences:
            lines.setdefault((occurrence.finding.file, occurrence.finding.line), occurrence.finding)
        return sorted(list(lines.values())[1:], key=lambda finding: finding.location)


def group_problems(report: Report, *, by_cause: bool = True) -> list[Problem]:
    """Errors first, then the costliest. Without `by_cause`, each line is a problem of its own."""
    groups: dict[Hashable, dict[str, list[Occurrence]]] = defaultdict(lambda: defaultdict(list))
    for occurrence in occurrences(report):
        job = None if occurrence.job is None else report.jobs[occurrence.job]
        family = backend_of(job.target).family if job else ""
        groups[_identity(occurrence.finding, by_cause)][family].append(occurrence)
    problems = [
        Problem(sorted(part, key=_display_order))
        for group in groups.values()
        for part in _merged_if_same_advice(list(group.values()))
    ]
    return sorted(problems, key=_report_order)


def failures(job: JobResult) -> Iterator[tuple[Finding, Failure]]:
    """Each failure of the job with the finding that accounts for it.

    That is a `compile-error`, or the error of a pass that read the failed stage. Where the user
    has switched those off, one is created here, so that every failure is reported.
    """
    for stage in job.stages:
        if stage.status != "failed":
            continue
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
    return finding.rule == NOT_CHECKED and finding.severity == "note" and "rule" in finding.data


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


def _identity(finding: Finding, by_cause: bool) -> Hashable:
    if test := failed_test(finding):
        # Tests that fail alike on one line are one problem to a person, and several to a CI system.
        why = _without_figures(finding.message.partition(": ")[2] + finding.help)
        return finding.rule, finding.file, finding.line, why if by_cause else test
    if is_unjudged(finding):
        return finding.rule, finding.file, finding.line, finding.data["rule"]
    cause = finding.cause if by_cause else None
    place = cause.location if cause else finding.location
    return finding.rule, place.file, place.line, wording(finding)


def _merged_if_same_advice(parts: list[list[Occurrence]]) -> list[list[Occurrence]]:
    """A rule may have other advice for Ascend than for GPUs, and neither may hide the other."""
    advice = {_without_figures(part[0].finding.message + part[0].finding.help) for part in parts}
    return parts if len(advice) > 1 else [[occurrence for part in parts for occurrence in part]]


def _without_figures(text: str) -> str:
    return re.sub(r"\S*/\S*|\b\d[\d.,]*( [KM]i?B)?", "_", text)


def _display_order(occurrence: Occurrence) -> tuple[int, bool, float]:
    finding = occurrence.finding
    is_effect = finding.cause is not None and finding.cause.location.line != finding.line
    return -SEVERITIES.index(finding.severity), is_effect, -finding.cost


def _report_order(problem: Problem) -> tuple[int, float, Location]:
    cost = max(occurrence.finding.cost for occurrence in problem.occurrences)
    return -SEVERITIES.index(problem.finding.severity), -cost, problem.finding.location
