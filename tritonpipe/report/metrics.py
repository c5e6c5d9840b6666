"""The compilers' figures for a job, and what the chip allows."""

from tritonpipe.backends import metrics
from tritonpipe.model.result import JobResult
from tritonpipe.model.sizes import size


def format_figure(metric: str, value: int) -> str:
    return size(value) if metric.endswith("_bytes") else str(value)


def limit_of(job: JobResult, metric: str) -> int | None:
    reported = job.metrics.get(metric.removesuffix("_bytes") + "_limit_bytes")
    return reported or metrics()[metric].limit(job.target.chip)
