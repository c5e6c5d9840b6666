"""One self-contained page. Its script, in `assets/`, draws the data that this module gathers."""

from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import click
import jinja2
import msgspec
from markdown_it import MarkdownIt

from tritonpipe.backends import ir_kinds, metrics
from tritonpipe.config.catalogue import rule_docs
from tritonpipe.model.result import JobResult, Report, StageResult
from tritonpipe.report.formats.json import place_fields
from tritonpipe.report.html.contents import Contents
from tritonpipe.report.humanize import printable, trim_log
from tritonpipe.report.labels import Label, format_config, label_jobs
from tritonpipe.report.manual import rule_page
from tritonpipe.report.metrics import limit_of
from tritonpipe.report.problems import (
    Occurrence,
    Problem,
    group_problems,
    job_occurrences,
    places_by_line,
)
from tritonpipe.report.spans import Sources
from tritonpipe.report.stages import job_status, notable_stages
from tritonpipe.report.terminal.test_summary import totals
from tritonpipe.report.terminal.text import verdict

_SCRIPTS = ("dom", "data", "overview", "graph", "code", "memory", "sweep", "job", "main")
_STYLES = ("theme", "tables", "views", "charts")


def render(report: Report) -> str:
    problems = group_problems(report)
    rules = {problem.finding.rule for problem in problems}
    markdown = MarkdownIt("js-default")
    environment = jinja2.Environment(autoescape=True, keep_trailing_newline=True)
    return environment.from_string(_asset("page.html")).render(
        verdict=click.unstyle(" ".join([*totals(report.tests), verdict(report, problems)])),
        manuals={
            rule: markdown.render(rule_page(rule, pages))
            for rule, pages in rule_docs().items()
            if rule in rules
        },
        # With no "<" in it, nothing that a user wrote can end the element that holds it.
        data=msgspec.json.encode(_Page(report).data(problems)).decode().replace("<", "\\u003c"),
        style="\n".join(_asset(f"{name}.css") for name in _STYLES),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
    )


def _asset(name: str) -> str:
    return (files("tritonpipe.report.html") / "assets" / name).read_text("utf-8")


@dataclass
class _Page:
    report: Report
    sources: Sources = field(default_factory=Sources)

    def __post_init__(self) -> None:
        self.contents = Contents(self.sources)

    def data(self, problems: list[Problem]) -> dict[str, Any]:
        jobs, labels = self.report.jobs, label_jobs(self.report.jobs)
        # The page has a size limit for IR, so jobs that the findings link to are stored first.
        leading = (problem.jobs[0] for problem in problems if problem.jobs)
        order = dict.fromkeys([*leading, *range(len(jobs))])
        drawn = {index: self._job(index, jobs[index], labels[index]) for index in order}
        return {
            "jobs": [drawn[index] for index in range(len(jobs))],
            "problems": [
                {**self._finding(problem.occurrences[0]), "jobs": problem.jobs}
                for problem in problems
            ],
            "metrics": {name: metric.heading for name, metric in metrics().items()},
            "listings": self.contents.listings,
            "excerpts": self.contents.excerpts,
        }

    def _job(self, index: int, job: JobResult, label: Label) -> dict[str, Any]:
        occurrences = job_occurrences(job, index)
        stages = [self._stage(stage) for stage in notable_stages(job)]
        places = [job.job.kernel.location]
        for finding in (occurrence.finding for occurrence in occurrences):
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
            "grid": job.job.grid,
            "gridLimit": job.target.chip.max_programs,
            "metrics": job.metrics,
            "limitedBy": job.limited_by,
            "limits": {
                metric: limit_of(job, metric) for metric in metrics() if metric in job.metrics
            },
            "stages": stages,
            "findings": [self._finding(occurrence) for occurrence in occurrences],
            "excerpts": self.contents.excerpts_for(job, places),
        }

    def _stage(self, stage: StageResult) -> dict[str, Any]:
        return {
            "name": stage.name,
            "status": stage.status,
            "reason": stage.reason,
            "needs": stage.needs,
            "kind": stage.kind,
            "isMlir": bool(stage.kind and ir_kinds()[stage.kind].is_mlir),
            "seconds": round(stage.seconds, 5),
            **self.contents.add_stage(stage),
        }

    def _finding(self, occurrence: Occurrence) -> dict[str, Any]:
        finding = occurrence.finding
        return {
            "rule": finding.rule,
            "severity": finding.severity,
            **place_fields(finding.location),
            "columns": self.sources.columns(finding.location, finding.caret),
            "message": printable(finding.message),
            "details": finding.details,
            "help": finding.help,
            "related": [
                {**place_fields(related.location), "message": related.message}
                for related in places_by_line(finding)
            ],
            "log": "\n".join(trim_log(occurrence.log, most_lines=30)),
        }
