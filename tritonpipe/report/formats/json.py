"""The JSON report, which `docs/reports.md` describes field by field."""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

import msgspec

from tritonpipe.model.changes import Change, Comparison, PastFinding
from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import SEVERITIES, Finding, Related
from tritonpipe.model.json_values import finite
from tritonpipe.model.location import Location, display_path
from tritonpipe.model.result import JobResult, Report, StageResult
from tritonpipe.model.testing import TestResult
from tritonpipe.report.consequences import consequence_of
from tritonpipe.report.problems import count_failures, count_findings, group_problems
from tritonpipe.report.spans import Sources

VERSION = 1

_Place: TypeAlias = Callable[[Location, str], dict[str, Any]]


def render(report: Report) -> str:
    place = cache(partial(_place, Sources()))
    document = {
        "version": VERSION,
        # Encoded one by one, so that a large report never exists as dicts all at once.
        "jobs": [msgspec.Raw(msgspec.json.encode(_job(job, place))) for job in report.jobs],
        "notes": [_finding(note, place) for note in report.notes],
        "known": report.known,
        "counts": _counts(report),
    }
    if report.tests:
        document["tests"] = [_test(test) for test in report.tests]
    if report.comparison:
        document["comparison"] = _comparison(report, report.comparison)
    return indented(document)


def _counts(report: Report) -> dict[str, int]:
    found = count_findings(group_problems(report))
    return {
        "jobs": len(report.jobs),
        "failed": count_failures(report)[0],
        "unchecked": sum(job.is_unchecked for job in report.jobs if job.excuse),
        "unfinished": report.unfinished,
        **{f"{severity}s": found[severity] for severity in reversed(SEVERITIES)},
    }


def indented(document: object) -> str:
    text = msgspec.json.format(msgspec.json.encode(document)).decode()
    # CI services obey `##name[` anywhere in a log. This reads back as the same string.
    return re.sub(r"##(?=\w*\[)", r"#\\u0023", text) + "\n"


def _job(result: JobResult, place: _Place) -> dict[str, Any]:
    return {
        "name": result.name,
        "target": str(result.target),
        "config": finite(result.config),
        "signature": finite(result.job.kernel.signature),
        "status": result.status,
        "known_failure": result.known_failure,
        "excuse": result.excuse,
        "toolchain": result.job.toolchain,
        "release": result.job.release,
        "device": result.device,
        "grid": result.job.grid,
        "metrics": result.metrics,
        "limited_by": result.limited_by,
        "stages": [_stage(stage) for stage in result.stages],
        "findings": [_finding(finding, place) for finding in result.findings],
    }


def _comparison(report: Report, comparison: Comparison) -> dict[str, Any]:
    return {
        "against": comparison.against,
        "compared": sum(job.change is not None for job in report.jobs),
        "changes": [
            _change(position, report.jobs[position], change) for position, change in report.changes
        ],
        "new_jobs": comparison.new_jobs,
        "missing_jobs": [
            {"name": job.name, "target": job.target, "config": job.config}
            for job in comparison.missing_jobs
        ],
    }


def _change(position: int, result: JobResult, change: Change) -> dict[str, Any]:
    before = change.before
    return {
        "job": position,
        "name": result.name,
        "target": str(result.target),
        "worse": change.is_worse,
        "toolchain": {"before": before.toolchain, "after": result.job.toolchain},
        "device": {"before": before.device, "after": result.device},
        "config": {"before": before.config, "after": finite(result.config)},
        "status": {"before": before.status, "after": result.status},
        "metrics": {
            move.metric: {"before": move.before, "after": move.after} for move in change.moves
        },
        "new_findings": list(map(brief_fields, change.new)),
        "gone_findings": list(map(brief_fields, change.gone)),
    }


def brief_fields(finding: Finding | PastFinding) -> dict[str, Any]:
    place = place_fields(Location(finding.file, finding.line))
    return {"rule": finding.rule, "severity": finding.severity, **place, "message": finding.message}


def _test(test: TestResult) -> dict[str, Any]:
    return {
        "name": test.name,
        "target": test.target,
        "outcome": test.outcome,
        **place_fields(test.location),
        "reason": test.reason,
        "seconds": round(test.seconds, 4),
        "launches": test.launches,
        "output": test.output,
    }


class _Stage(msgspec.Struct, gc=False):
    """Quicker to make than a dict, and a large report has some hundred thousand."""

    name: str
    status: str
    reason: str
    artifact: str | None
    outcome: str
    seconds: float
    error: dict[str, Any] | None


def _stage(stage: StageResult) -> _Stage:
    error = _failure(stage.failure) if stage.failure else None
    seconds = round(stage.seconds, 4)
    return _Stage(
        stage.name, stage.status, stage.reason, stage.artifact, stage.outcome, seconds, error
    )


def _failure(failure: Failure) -> dict[str, Any]:
    place = place_fields(failure.location or Location(""))
    return {"message": failure.message, **place, "help": failure.help, "log": failure.log}


def _place(sources: Sources, location: Location, caret: str) -> dict[str, Any]:
    columns = sources.columns(location, caret)
    return {**place_fields(location), "column": columns[0] if columns else 0}


def finding_fields(finding: Finding, place: dict[str, Any]) -> dict[str, Any]:
    """Those that `fix` prints too."""
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "consequence": consequence_of(finding).words,
        **place,
        "message": finding.message,
        "help": finding.help,
        "details": finding.details,
    }


def _finding(finding: Finding, place: _Place) -> dict[str, Any]:
    return {
        **finding_fields(finding, place(finding.location, finding.caret)),
        "data": finite(finding.data),
        "cause": _related(finding.cause) if finding.cause else None,
        "related": [_related(related) for related in finding.related],
    }


def _related(related: Related) -> dict[str, Any]:
    return {**place_fields(related.location), "message": related.message}


def place_fields(location: Location) -> dict[str, Any]:
    return {"file": display_path(location.file), "line": location.line}
