"""The compilers' figures for a job, and what the chip allows."""

from collections.abc import Sequence

from tritonpipe.backends import metrics
from tritonpipe.model.result import JobResult
from tritonpipe.model.sizes import size


def format_figure(metric: str, value: int) -> str:
    return size(value) if metric.endswith("_bytes") else str(value)


def limit_of(job: JobResult, metric: str) -> int | None:
    reported = job.metrics.get(metric.removesuffix("_bytes") + "_limit_bytes")
    return reported or metrics()[metric].limit(job.target.chip)


def headings(jobs: Sequence[JobResult]) -> dict[str, str]:
    """Of the metrics that deserve a column in a table of these jobs."""
    return {
        name: metric.heading
        for name, metric in metrics().items()
        if not metric.is_minor or any(_is_over_limit(job, name) for job in jobs)
    }


def _is_over_limit(job: JobResult, metric: str) -> bool:
    limit = limit_of(job, metric)
    return limit is not None and job.metrics.get(metric, 0) > limit
