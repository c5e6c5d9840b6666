"""Workflow commands that GitHub Actions shows as annotations on a pull request's lines."""

import os

import click

from tritonpipe.model.finding import Finding
from tritonpipe.model.location import display_path
from tritonpipe.model.result import Report
from tritonpipe.report.formats.plain import describe_with_jobs
from tritonpipe.report.humanize import count
from tritonpipe.report.labels import label_jobs
from tritonpipe.report.problems import group_problems, is_unjudged, lines_of
from tritonpipe.report.spans import Sources
from tritonpipe.report.terminal.text import releases, verdict

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGES = {ord(char): f"%{ord(char):02X}" for char in "%\r\n"}
_IN_PROPERTIES = {ord(char): f"%{ord(char):02X}" for char in "%\r\n:,"}


def render(report: Report) -> str:
    problems, labels, sources = lines_of(group_problems(report)), label_jobs(report.jobs), Sources()
    lines = [
        f"::{_COMMANDS[problem.finding.severity]} {_properties(problem.finding, sources)}"
        f"::{describe_with_jobs(problem, labels).translate(_IN_MESSAGES)}"
        for problem in problems
        if not is_unjudged(problem.finding)
    ]
    # GitHub shows few notices, and right kernels have many of these.
    if unjudged := len(problems) - len(lines):
        lines.append(f"{count(unjudged, 'note')} on accesses that were not judged: no annotation.")
    return "\n".join([*lines, *releases(report), click.unstyle(verdict(report, problems)), ""])


def _properties(finding: Finding, sources: Sources) -> str:
    first, last = sources.columns(finding.location, finding.caret) or (0, 0)
    properties = {
        "file": _in_workspace(finding.file),
        "line": finding.line,
        "col": first,
        "endColumn": last,
        "title": finding.rule,
    }
    return ",".join(
        f"{key}={str(value).translate(_IN_PROPERTIES)}"
        for key, value in properties.items()
        if value
    )


def _in_workspace(path: str) -> str:
    """GitHub takes paths from the repository's root, wherever the step runs."""
    workspace = os.environ.get("GITHUB_WORKSPACE")
    return path.removeprefix(os.path.join(workspace, "")) if workspace else display_path(path)
