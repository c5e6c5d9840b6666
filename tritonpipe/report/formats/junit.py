"""JUnit XML: a suite for each target, and a case for each job and each test."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tritonpipe.model.finding import Severity
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, Report
from tritonpipe.model.testing import failed_test
from tritonpipe.report.formats.plain import describe
from tritonpipe.report.humanize import count, one_line, without_ci_commands
from tritonpipe.report.labels import label_jobs
from tritonpipe.report.problems import Occurrence, file_and_line, job_occurrences, nothing_checked


def render(report: Report, fail_on: Severity | None) -> str:
    suites = defaultdict(list)
    for case in _cases(report, fail_on):
        suites[case.attrib["classname"]].append(case)
    root = Element("testsuites", _totals([case for cases in suites.values() for case in cases]))
    root.set("name", "tritonpipe")
    del root.attrib["skipped"]  # Only a suite may have it.
    for name, cases in suites.items():
        suite = SubElement(root, "testsuite", {"name": name, **_totals(cases)})
        releases = {result.job.release for result in report.jobs if str(result.target) == name}
        if named := ", ".join(sorted(releases - {""})):
            SubElement(SubElement(suite, "properties"), "property", name="release", value=named)
        suite.extend(cases)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _cases(report: Report, fail_on: Severity | None) -> Iterator[Element]:
    seen: Counter[str] = Counter()

    def case(suite: str, name: str, seconds: float = 0) -> Element:
        # CI systems merge cases that have one name.
        seen[name] += 1
        unique = name if seen[name] == 1 else f"{name} #{seen[name]}"
        return Element("testcase", classname=suite, name=unique, time=f"{seconds:.3f}")

    for index, (job, label) in enumerate(zip(report.jobs, label_jobs(report.jobs), strict=True)):
        element = case(label.target, str(label), _seconds(job))
        if job.known_failure:
            SubElement(element, "skipped", message="it fails to compile, as the baseline records")
        elif job.excuse:
            SubElement(element, "skipped", message=one_line(job.excuse))
        yield _with_findings(element, job_occurrences(job, index), fail_on, bool(job.excuse))
    failed = {failed_test(note): note for note in report.notes}
    for test in report.tests:
        element = case(f"{test.target} tests", one_line(test.name), test.seconds)
        if note := failed.get(failed_test(test.finding)) if test.finding else None:
            _with_findings(element, [Occurrence(note, None)], fail_on)
        elif test.outcome != "passed":
            SubElement(element, "skipped", message=one_line(test.reason))
        yield element
    for note in (note for note in report.notes if not failed_test(note)):
        element = case("sources", one_line(f"{note.rule} {Location(note.file)}").strip())
        yield _with_findings(element, [Occurrence(note, None)], fail_on)
    if report.unfinished:
        element = case("run", "interrupted")
        SubElement(element, "error", message=f"{count(report.unfinished, 'job')} did not finish")
        yield element
    elif words := nothing_checked(report):
        element = case("run", "checked")
        SubElement(element, "error", message=words)
        yield element


def _seconds(job: JobResult) -> float:
    return sum(stage.seconds for stage in job.stages if stage.status != "cached")


def _with_findings(
    case: Element, occurrences: list[Occurrence], fail_on: Severity | None, excused: bool = False
) -> Element:
    """A compile error becomes an `error`, and a finding that reaches `fail_on` a `failure`."""
    failing = [
        occurrence
        for occurrence in occurrences
        if (occurrence.failure and not excused) or (fail_on and occurrence.finding.reaches(fail_on))
    ]
    if failing:
        first = failing[0]
        rule, message = one_line(first.finding.rule), one_line(first.finding.message)
        tag = "error" if first.failure else "failure"
        SubElement(case, tag, type=rule, message=message).text = _text(failing)
    if others := [occurrence for occurrence in occurrences if occurrence not in failing]:
        SubElement(case, "system-out").text = _text(others)
    return case


def _text(occurrences: list[Occurrence]) -> str:
    def heading(occurrence: Occurrence) -> str:
        finding = occurrence.finding
        place = file_and_line(finding.location)
        return one_line(f"{place}: {finding.severity}[{finding.rule}]").removeprefix(": ")

    texts = (f"{heading(occurrence)}: {describe(occurrence)}" for occurrence in occurrences)
    return without_ci_commands("\n\n".join(texts))


def _totals(cases: list[Element]) -> dict[str, str]:
    tags = Counter(child.tag for case in cases for child in case)
    return {
        "tests": str(len(cases)),
        "failures": str(tags["failure"]),
        "errors": str(tags["error"]),
        "skipped": str(tags["skipped"]),
        "time": f"{sum(float(case.attrib['time']) for case in cases):.3f}",
    }
