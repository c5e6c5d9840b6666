"""What `fix --format json` prints, which `docs/fix.md` describes field by field."""

from typing import Any

from tritonpipe.fixes.outcome import Change, Fixes, Remaining
from tritonpipe.model.finding import Finding
from tritonpipe.model.json_values import finite
from tritonpipe.model.location import display_path
from tritonpipe.model.result import JobResult
from tritonpipe.report.formats.json import finding_fields, indented, place_fields

VERSION = 1


def render(fixes: Fixes, written: bool) -> str:
    document = {
        "version": VERSION,
        "written": written and bool(fixes.files),
        "files": list(map(display_path, fixes.files)),
        "diff": fixes.diff,
        "changes": list(map(_change, fixes.changes)),
        "withheld": list(map(_change, fixes.withheld)),
        "remaining": list(map(_remaining, fixes.remaining)),
        "ported": list(map(display_path, fixes.ported)),
        "unported": [
            {**place_fields(left.location), "message": left.message} for left in fixes.unported
        ],
        "notes": list(map(_finding, fixes.after.notes)),
    }
    return indented(document)


def _change(change: Change) -> dict[str, Any]:
    return {
        "kernel": change.kernel,
        **place_fields(change.location),
        "rules": change.rules,
        "summary": change.summary,
        "checked": change.claims.checked,
        "not_checked": change.claims.unchecked,
        "assumes": change.claims.assumed,
        "unsafe": change.unsafe,
        "before": list(map(_job, change.before)),
        "after": list(map(_job, change.after)),
    }


def _job(result: JobResult) -> dict[str, Any]:
    return {
        "target": str(result.target),
        "config": finite(result.config),
        "grid": result.job.grid,
        "status": result.status,
        "metrics": result.metrics,
    }


def _remaining(remaining: Remaining) -> dict[str, Any]:
    return {
        "kernel": remaining.kernel,
        **_finding(remaining.finding),
        "reason": remaining.reason or "fix knows no change for this finding",
        "obstacle": place_fields(remaining.cause) if remaining.cause else None,
    }


def _finding(finding: Finding) -> dict[str, Any]:
    """With no column: that is read from the file, which may not have the changes."""
    return finding_fields(finding, place_fields(finding.location))
