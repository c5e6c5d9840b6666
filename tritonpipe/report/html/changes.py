"""What the page's script is told of a comparison."""

from typing import Any

from tritonpipe.model.result import JobResult, Report
from tritonpipe.report.changes import other_settings, past_names, since
from tritonpipe.report.formats.json import brief_fields


def comparison_data(report: Report) -> dict[str, Any] | None:
    if (comparison := report.comparison) is None:
        return None
    return {
        "since": since(report),
        "moved": [position for position, _ in report.changes],
        "newJobs": comparison.new_jobs,
        "missingJobs": past_names(comparison.missing_jobs),
    }


def change_data(job: JobResult) -> dict[str, Any] | None:
    if (change := job.change) is None:
        return None
    before = change.before
    return {
        "hasMoved": change.has_moved,
        "isWorse": change.is_worse,
        "status": (before.status, job.status) if before.status != job.status else None,
        "settings": other_settings(job, before),
        "moves": [
            {
                "metric": move.metric,
                "before": move.before,
                "after": move.after,
                "isWorse": move.harm > 0,
            }
            for move in change.moves
        ],
        "new": list(map(brief_fields, change.new)),
        "gone": list(map(brief_fields, change.gone)),
    }
