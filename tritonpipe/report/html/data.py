"""What the page's script is told of a report."""

import math
from collections.abc import Mapping
from typing import Any

import click

from tritonpipe.backends import ir_kinds, metrics
from tritonpipe.model.finding import Finding
from tritonpipe.model.result import JobResult, Report, StageResult
from tritonpipe.model.testing import TestResult
from tritonpipe.report.formats.json import place_fields
from tritonpipe.report.html.changes import change_data, comparison_data
from tritonpipe.report.html.contents import Contents
from tritonpipe.report.html.witness import witness_facts
from tritonpipe.report.humanize import printable, trim_log
from tritonpipe.report.labels import Label, format_config, label_jobs
from tritonpipe.report.metrics import headings, limit_of
from tritonpipe.report.problems import (
    Occurrence,
    Problem,
    failures,
    findings_by_job,
    lines_of,
    places_by_line,
)
from tritonpipe.report.spans import Sources
from tritonpipe.report.stages import job_status, notable_stages
from tritonpipe.report.terminal.test_summary import totals

_PROGRAMS = "programs"
"""The size of the grid, which the page treats as one more metric."""


def page_data(report: Report, problems: list[Problem]) -> dict[str, Any]:
    jobs, labels, writer = report.jobs, label_jobs(report.jobs), _Writer()
    found = findings_by_job(problems)
    # The page has a size limit for IR, so jobs that the findings link to are stored first.
    leading = (problem.jobs[0] for problem in problems if problem.jobs)
    order = dict.fromkeys([*leading, *range(len(jobs))])
    drawn = {at: writer.job(jobs[at], labels[at], found.get(at, {})) for at in order}
    return {
        "jobs": [drawn[at] for at in range(len(jobs))],
        "notes": writer.findings(found.get(None, {})),
        "problems": _problems(problems),
        "tests": list(map(_test, report.tests)),
        "testTotals": list(map(click.unstyle, totals(report.tests))),
        "comparison": comparison_data(report),
        "metrics": _metrics(report),
        "listings": writer.contents.listings,
        "excerpts": writer.contents.excerpts,
    }


def _problems(problems: list[Problem]) -> list[list[tuple[int | None, int]]]:
    """Each one's occurrences, as a job and the number of one of that job's findings."""
    numbers = {
        id(occurrence): number
        for number, line in enumerate(lines_of(problems))
        for occurrence in line.occurrences
    }
    return [[(one.job, numbers[id(one)]) for one in problem.occurrences] for problem in problems]


def _metrics(report: Report) -> dict[str, dict[str, Any]]:
    major = headings(report.jobs)
    return {
        name: {"title": metric.heading, "isShare": metric.is_share, "isMajor": name in major}
        for name, metric in metrics().items()
    } | {_PROGRAMS: {"title": "programs in the grid"}}


def _figures(job: JobResult) -> dict[str, Any]:
    values, chip = dict(job.metrics), job.target.chip
    limits = {name: limit_of(job, name) for name in metrics() if name in values}
    if job.job.grid:
        values[_PROGRAMS] = math.prod(job.job.grid)
    return {
        "metrics": values,
        "limits": limits | {_PROGRAMS: chip.max_programs},
        "limitedBy": job.limited_by,
        "grid": job.job.grid,
        "axisLimits": chip.max_grid or (),
    }


def _test(test: TestResult) -> dict[str, Any]:
    return {
        "name": printable(test.name),
        "target": test.target,
        "outcome": test.outcome,
        "reason": printable(test.reason),
        "launches": test.launches,
        "output": printable(test.output).rstrip(),
    }


class _Writer:
    """Describes jobs, and keeps what they share."""

    def __init__(self) -> None:
        self._sources = Sources()
        self._work_numbers: dict[object, int] = {}
        self.contents = Contents(self._sources)

    def job(self, job: JobResult, label: Label, found: Mapping[int, Occurrence]) -> dict[str, Any]:
        stages = [self._stage(stage) for stage in notable_stages(job)]
        known = _known_failure(job)
        places = [job.job.kernel.location]
        for finding in (one.finding for one in (*found.values(), known) if one):
            places += [finding.location, *(related.location for related in places_by_line(finding))]
        return {
            "kernel": label.kernel,
            "target": label.target,
            "toolchain": job.job.toolchain,
            "release": job.job.release,
            "namesToolchain": bool(label.toolchain),
            "varying": label.varying,
            "config": format_config(job.config),
            "status": job_status(job),
            "excuse": job.excuse,
            "failure": known and self._finding(known) | {"rule": "in the baseline"},
            **_figures(job),
            "change": change_data(job),
            "stages": stages,
            "findings": self.findings(found, job.change.new if job.change else ()),
            "excerpts": self.contents.excerpts_for(job, places),
        }

    def findings(
        self, found: Mapping[int, Occurrence], new: tuple[Finding, ...] = ()
    ) -> list[dict[str, Any]]:
        return [
            self._finding(occurrence) | {"number": number, "isNew": occurrence.finding in new}
            for number, occurrence in found.items()
        ]

    def _stage(self, stage: StageResult) -> dict[str, Any]:
        return {
            "name": stage.name,
            "status": stage.status,
            "reason": stage.reason,
            "needs": stage.needs,
            "kind": stage.kind,
            "isMlir": bool(stage.kind and ir_kinds()[stage.kind].is_mlir),
            "seconds": round(stage.seconds, 5),
            "work": self._work_numbers.setdefault(stage.key or id(stage), len(self._work_numbers)),
            **self.contents.add_stage(stage),
        }

    def _finding(self, occurrence: Occurrence) -> dict[str, Any]:
        finding = occurrence.finding
        return {
            "rule": finding.rule,
            "severity": finding.severity,
            "consequence": occurrence.consequence.words,
            **place_fields(finding.location),
            "target": finding.data.get("target") if occurrence.job is None else None,
            "columns": self._sources.columns(finding.location, finding.caret),
            "message": printable(finding.message),
            "witness": witness_facts(finding),
            "details": finding.details,
            "help": finding.help,
            "related": [
                {**place_fields(related.location), "message": related.message}
                for related in places_by_line(finding)
            ],
            "log": "\n".join(trim_log(occurrence.log, most_lines=30)),
        }


def _known_failure(job: JobResult) -> Occurrence | None:
    """A baseline has removed its finding, but the reader still wants to know why it failed."""
    if not job.known_failure:
        return None
    return next((Occurrence(finding, None, failure) for finding, failure in failures(job)), None)
