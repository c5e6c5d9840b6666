"""Findings as plain text with no excerpt, for the systems that show the source themselves."""

from collections.abc import Sequence

from tritonpipe.report.humanize import printable, trim_log
from tritonpipe.report.labels import Label, also_in
from tritonpipe.report.problems import Occurrence, Problem, places_by_line


def describe(occurrence: Occurrence) -> str:
    finding = occurrence.finding
    lines = [finding.message, *finding.details]
    lines += (f"{related.location}: {related.message}" for related in places_by_line(finding))
    if log := occurrence.log:
        lines += ["the compiler said:", *(f"  {line}" for line in trim_log(log))]
    if finding.help:
        lines.append(f"help: {finding.help}")
    return printable("\n".join(lines))


def describe_with_jobs(problem: Problem, labels: Sequence[Label]) -> str:
    text = describe(problem.occurrences[0])
    if not problem.jobs:
        return text
    first, *others = (labels[job] for job in problem.jobs)
    return f"{text}\nin {first}" + (f"\n{also_in(others, first)}" if others else "")
