"""The JSON report, which `docs/reports.md` describes field by field."""

import re
from typing import Any

import msgspec

from tritonpipe.model.changes import Change, Comparison, PastFinding
from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.json_values import finite
from tritonpipe.model.location import Location, display_path
from tritonpipe.model.result import JobResult, Report, StageResult
from tritonpipe.model.testing import TestResult
from tritonpipe.report.spans import Sources

VERSION = 1


def render(report: Report) -> str:
    sources = Sources()
    document = {
        "version": VERSION,
        # Encoded one by one, so that a large report never exists as dicts all at once.
        "jobs": [msgspec.Raw(msgspec.json.encode(_job(job, sources))) for job in report.jobs],
        "notes": [_finding(note, sources) for note in report.notes],
        "known": report.known,
    }
    if report.tests:
        document["tests"] = [_test(test) for test in report.tests]
    if report.comparison:
        document["comparison"] = _comparison(report, report.comparison)
    return indented(document)


def indented(document: object) -> str:
    text = msgspec.json.format(msgspec.json.encode(document)).decode()
    # CI services obey `##name[` anywhere in a log. This reads back as the same string.
    return re.sub(r"##(?=\w*\[)", r"#\\u0023", text) + "\n"


def _job(result: JobResult, sources: Sources) -> dict[str, Any]:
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
        "grid": result.job.grid,
        "metrics": result.metrics,
        "limited_by": result.limited_by,
        "stages": [_stage(stage) for stage in result.stages],
        "findings": [_finding(finding, sources) for finding in result.findings],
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
        "config": {"before": before.config, "after": finite(result.config)},
        "status": {"before": before.status, "after": result.status},
        "metrics": {
            move.metric: {"before": move.before, "after": move.after} for move in change.moves
        },
        "new_findings": list(map(_brief, change.new)),
        "gone_findings": list(map(_brief, change.gone)),
    }


def _brief(finding: Finding | PastFinding) -> dict[str, Any]:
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


def _stage(stage: StageResult) -> dict[str, Any]:
    return {
        "name": stage.name,
        "status": stage.status,
        "reason": stage.reason,
        "artifact": stage.artifact,
        "outcome": stage.outcome,
        "seconds": round(stage.seconds, 4),
        "error": _failure(stage.failure) if stage.failure else None,
    }


def _failure(failure: Failure) -> dict[str, Any]:
    place = place_fields(failure.location or Location(""))
    return {"message": failure.message, **place, "help": failure.help, "log": failure.log}


def _finding(finding: Finding, sources: Sources) -> dict[str, Any]:
    columns = sources.columns(finding.location, finding.caret)
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        **place_fields(finding.location),
        "column": columns[0] if columns else 0,
        "message": finding.message,
        "help": finding.help,
        "details": finding.details,
        "data": finite(finding.data),
        "cause": _related(finding.cause) if finding.cause else None,
        "related": [_related(related) for related in finding.related],
    }


def _related(related: Related) -> dict[str, Any]:
    return {**place_fields(related.location), "message": related.message}


def place_fields(location: Location) -> dict[str, Any]:
    return {"file": display_path(location.file), "line": location.line}
