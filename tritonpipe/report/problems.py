"""Gathers a report's findings into problems: one for each thing that the user has to change."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from msgspec import Struct

from tritonpipe.model.finding import SEVERITIES, Finding, Related
from tritonpipe.model.location import Location
from tritonpipe.model.result import Failure, JobResult, Report
from tritonpipe.model.rules import BUDGET_EXCEEDED, COMPILE_ERROR


class Sighting(Struct, frozen=True, gc=False):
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

    sightings: list[Sighting]
    """First the one to show: the gravest, on the cause's own line if any is, and the costliest."""

    @property
    def finding(self) -> Finding:
        return self.sightings[0].finding

    @property
    def jobs(self) -> list[int]:
        return list(dict.fromkeys(each.job for each in self.sightings if each.job is not None))

    @property
    def other_lines(self) -> list[Finding]:
        """A finding for each further line that the same cause affects."""
        lines: dict[tuple[str, int], Finding] = {}
        for sighting in self.sightings:
            lines.setdefault((sighting.finding.file, sighting.finding.line), sighting.finding)
        return sorted(list(lines.values())[1:], key=lambda finding: finding.location)


def gather(report: Report, *, by_cause: bool = True) -> list[Problem]:
    """Errors first, then the costliest. Without `by_cause`, each line is a problem of its own."""
    groups: dict[Hashable, dict[bool, list[Sighting]]] = defaultdict(lambda: defaultdict(list))
    for each in sightings(report):
        on_ascend = each.job is not None and report.jobs[each.job].target.backend == "ascend"
        groups[_identity(each.finding, by_cause)][on_ascend].append(each)
    problems = [
        Problem(sorted(part, key=_prominence))
        for group in groups.values()
        for part in _joined_if_alike(list(group.values()))
    ]
    return sorted(problems, key=_urgency)


def failures(job: JobResult) -> Iterator[tuple[Finding, Failure]]:
    """Each failure of the job with the finding that accounts for it.

    That is a `compile-error`, or the error of a pass that read the failed stage. Where the user
    has switched those off, it is made up here, so that no job fails without a word.
    """
    for stage in job.stages:
        if stage.status != "failed":
            continue
        failure = stage.failure or Failure(f"stage '{stage.name}' failed")
        readers = {each.name for each in job.stages if stage.name in each.needs}
        compile_errors = [each for each in job.findings if each.rule == COMPILE_ERROR]
        likeliest_first = [
            *(each for each in compile_errors if failure.message in each.message),
            *(each for each in job.findings if each.rule == stage.outcome),
            *(each for each in job.findings if each.rule in readers and each.severity == "error"),
            *compile_errors,
        ]
        location = failure.location or job.job.kernel.location
        yield likeliest_first[0] if likeliest_first else _compile_error(failure, location), failure


def _compile_error(failure: Failure, location: Location) -> Finding:
    return Finding(
        rule=COMPILE_ERROR,
        severity="error",
        location=location,
        message=failure.message,
        help=failure.help,
    )


def job_sightings(job: JobResult, index: int) -> list[Sighting]:
    new_failures = () if job.known_failure else failures(job)
    explained = [Sighting(finding, index, failure) for finding, failure in new_failures]
    taken = {id(each.finding) for each in explained}
    return explained + [Sighting(each, index) for each in job.findings if id(each) not in taken]


def sightings(report: Report) -> Iterator[Sighting]:
    yield from (Sighting(note, None) for note in report.notes)
    for index, job in enumerate(report.jobs):
        yield from job_sightings(job, index)


def other_places(finding: Finding) -> list[Related]:
    return list(dict.fromkeys(filter(None, (finding.cause, *finding.related))))


def places_by_line(finding: Finding) -> list[Related]:
    """For lists that show no columns, where equal remarks on one line would look like a fault."""
    remarks = Counter(
        (each.location.file, each.location.line, each.message) for each in other_places(finding)
    )
    return [
        Related(Location(file, line), f"{message} ({times} times)" if times > 1 else message)
        for (file, line, message), times in remarks.items()
    ]


def file_and_line(location: Location) -> str:
    """The column is left out, since compilers disagree on what it means."""
    return str(Location(location.file, location.line))


def wording(finding: Finding) -> str:
    """The message less its figures and paths, where the rule and line do not say what is wrong."""
    if finding.line and finding.rule not in (COMPILE_ERROR, BUDGET_EXCEEDED):
        return ""
    return _without_figures(finding.message)


def _identity(finding: Finding, by_cause: bool) -> Hashable:
    cause = finding.cause if by_cause else None
    place = cause.location if cause else finding.location
    return finding.rule, place.file, place.line, wording(finding)


def _joined_if_alike(parts: list[list[Sighting]]) -> list[list[Sighting]]:
    """A rule may have other advice for Ascend than for GPUs, and neither may hide the other."""
    advice = {_without_figures(part[0].finding.message + part[0].finding.help) for part in parts}
    return parts if len(advice) > 1 else [[each for part in parts for each in part]]


def _without_figures(text: str) -> str:
    return re.sub(r"\S*/\S*|\b\d[\d.,]*( [KM]i?B)?", "_", text)


def _prominence(sighting: Sighting) -> tuple[int, bool, float]:
    finding = sighting.finding
    is_effect = finding.cause is not None and finding.cause.location.line != finding.line
    return -SEVERITIES.index(finding.severity), is_effect, -finding.cost


def _urgency(problem: Problem) -> tuple[int, float, Location]:
    cost = max(each.finding.cost for each in problem.sightings)
    return -SEVERITIES.index(problem.finding.severity), -cost, problem.finding.location
