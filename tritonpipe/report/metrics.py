"""The compilers' figures for a job, and what the chip allows."""

import math
from collections.abc import Sequence

from tritonpipe.backends import metrics
from tritonpipe.backends.contract import Metric
from tritonpipe.model.figure import ESTIMATE
from tritonpipe.model.result import JobResult
from tritonpipe.model.sizes import size


def format_figure(metric: str, value: float, limit: float = math.inf) -> str:
    if metric.endswith("_us"):
        return f"{value:,.1f} us"
    if metric in metrics() and metrics()[metric].is_share:
        return f"{value:.0%}"
    return size(int(value), limit) if metric.endswith("_bytes") else str(value)


def exact_figure(metric: str, value: float) -> str:
    """For two figures that `format_figure` would round to the same."""
    unit = " us" if metric.endswith("_us") else " B" if metric.endswith("_bytes") else ""
    return f"{value:,}{unit}"


def estimate_of(job: JobResult) -> float:
    """The key by which a sweep is sorted. Jobs with no estimate come last."""
    return job.metrics.get(ESTIMATE, math.inf)


def limit_of(job: JobResult, metric: str) -> int | None:
    return _limit(job, metrics()[metric])


def headings(jobs: Sequence[JobResult], verbose: bool = False) -> dict[str, str]:
    """Of the metrics that deserve a column in a table of these jobs."""
    return {
        name: metric.heading
        for name, metric in metrics().items()
        if verbose
        or not metric.is_minor
        or any(_is_over_limit(job, metric) for job in jobs if name in job.metrics)
    }


def _limit(job: JobResult, metric: Metric) -> int | None:
    reported = job.metrics.get(metric.name.removesuffix("_bytes") + "_limit_bytes")
    return int(reported or 0) or metric.limit(job.target.chip)


def _is_over_limit(job: JobResult, metric: Metric) -> bool:
    limit = _limit(job, metric)
    return limit is not None and job.metrics[metric.name] > limit
