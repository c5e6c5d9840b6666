"""What the page's script is told of a comparison."""

from typing import Any

from tritonpipe.model.changes import PastFinding
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, Report
from tritonpipe.report.formats.json import place_fields
from tritonpipe.report.labels import format_config


def comparison_data(report: Report) -> dict[str, Any] | None:
    if (comparison := report.comparison) is None:
        return None
    firsts = dict.fromkeys(job.change.before.toolchain for job in report.jobs if job.change)
    toolchains = " and ".join(firsts) or "the first toolchain"
    return {
        "since": f"since {comparison.against}" if comparison.against else f"from {toolchains}",
        "moved": [position for position, _ in report.changes],
        "newJobs": comparison.new_jobs,
        "missingJobs": [
            ", ".join(filter(None, (job.name, job.target, format_config(job.config))))
            for job in comparison.missing_jobs
        ],
    }


def change_data(job: JobResult) -> dict[str, Any] | None:
    if (change := job.change) is None:
        return None
    before = change.before
    configs = (format_config(dict(sorted(one.items()))) for one in (before.config, job.config))
    return {
        "hasMoved": change.has_moved,
        "isWorse": change.is_worse,
        "status": _if_different(before.status, job.status),
        "toolchain": _if_different(before.toolchain, job.job.toolchain),
        "config": _if_different(*configs),
        "moves": [
            {
                "metric": move.metric,
                "before": move.before,
                "after": move.after,
                "isWorse": move.harm > 0,
            }
            for move in change.moves
        ],
        "new": list(map(_finding, change.new)),
        "gone": list(map(_finding, change.gone)),
    }


def _if_different(before: str, after: str) -> tuple[str, str] | None:
    return None if before == after else (before or "default", after or "default")


def _finding(finding: Finding | PastFinding) -> dict[str, Any]:
    place = place_fields(Location(finding.file, finding.line))
    return {"rule": finding.rule, "severity": finding.severity, **place}
