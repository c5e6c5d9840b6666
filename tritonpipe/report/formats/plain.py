"""Findings as plain text with no excerpt, for the systems that show the source themselves."""

from collections.abc import Sequence

from tritonpipe.report.humanize import printable, trim_log
from tritonpipe.report.labels import Label, also_in
from tritonpipe.report.problems import Problem, Sighting, places_by_line


def describe(sighting: Sighting) -> str:
    finding = sighting.finding
    lines = [finding.message, *finding.details]
    lines += (f"{each.location}: {each.message}" for each in places_by_line(finding))
    if log := sighting.log:
        lines += ["the compiler said:", *(f"  {line}" for line in trim_log(log))]
    if finding.help:
        lines.append(f"help: {finding.help}")
    return printable("\n".join(lines))


def describe_with_jobs(problem: Problem, labels: Sequence[Label]) -> str:
    text = describe(problem.sightings[0])
    if not problem.jobs:
        return text
    first, *others = (labels[job] for job in problem.jobs)
    return f"{text}\nin {first}" + (f"\n{also_in(others, first)}" if others else "")
