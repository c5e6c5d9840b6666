"""SARIF 2.1.0, for code scanning. Each rule and line is one result, however many jobs have it."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tritonpipe.model.json_values import finite
from tritonpipe.model.location import Location, display_path
from tritonpipe.model.result import Report
from tritonpipe.report.formats.json import indented
from tritonpipe.report.formats.plain import describe_with_jobs
from tritonpipe.report.labels import Label, label_jobs
from tritonpipe.report.manual import Pages, rule_docs, rule_page, summary
from tritonpipe.report.problems import Problem, group_problems, lines_of, other_places
from tritonpipe.report.spans import Sources

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "SRCROOT"


def render(report: Report) -> str:
    problems, labels, sources = lines_of(group_problems(report)), label_jobs(report.jobs), Sources()
    rules, docs = sorted({problem.finding.rule for problem in problems}), rule_docs()
    driver = {
        "name": "tritonpipe",
        "version": version("tritonpipe"),
        "rules": [_rule(name, docs.get(name, {"": name})) for name in rules],
    }
    run = {
        "tool": {"driver": driver},
        "originalUriBaseIds": {_ROOT: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "properties": {"releases": report.releases},
        "columnKind": "unicodeCodePoints",
        "results": [_result(problem, rules, labels, sources) for problem in problems],
    }
    if report.unfinished:
        # Or code scanning would take the missing results for fixed ones.
        run["invocations"] = [{"executionSuccessful": False}]
    return indented({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(name: str, pages: Pages) -> dict[str, Any]:
    """A user's own pass has no page here, and is described by its name."""
    manual, description = rule_page(name, pages), _message(summary(pages))
    return {
        "id": name,
        "shortDescription": description,
        "fullDescription": description,
        "help": {**_message(manual), "markdown": _without_placeholders(manual)},
    }


def _result(
    problem: Problem, rules: list[str], labels: list[Label], sources: Sources
) -> dict[str, Any]:
    finding = problem.finding
    related = [place for place in other_places(finding) if place.location.file]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rules.index(finding.rule),
        "level": finding.severity,
        "message": _message(describe_with_jobs(problem, labels)),
        "locations": [_location(finding.location, sources, finding.caret)] if finding.file else [],
        "relatedLocations": [
            {"id": number, "message": _message(place.message), **_location(place.location, sources)}
            for number, place in enumerate(related, 1)
        ],
        "properties": {"data": finite(finding.data), "jobs": len(problem.jobs)},
    }


def _location(location: Location, sources: Sources, callee: str = "") -> dict[str, Any]:
    path = display_path(location.file)
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": _ROOT}
    physical: dict[str, Any] = {
        "artifactLocation": {"uri": Path(path).as_uri()} if os.path.isabs(path) else artifact
    }
    if location.line:
        physical["region"] = {"startLine": location.line}
    if columns := sources.columns(location, callee):
        physical["region"] |= {"startColumn": columns[0], "endColumn": columns[1] + 1}
    return {"physicalLocation": physical}


def _message(text: str) -> dict[str, str]:
    """SARIF reads `[text](target)` as a link, so a launch like `k[grid](x)` gets a space."""
    return {"text": _without_placeholders(text).replace("](", "] (")}


def _without_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
