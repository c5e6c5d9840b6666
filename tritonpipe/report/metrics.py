"""The compilers' figures for a job, and what the chip allows."""

from collections.abc import Callable

from tritonpipe.model.gpu_limits import shared_memory_limit
from tritonpipe.model.result import JobResult
from tritonpipe.model.sizes import size

METRICS: dict[str, tuple[str, Callable[[int], str]]] = {
    "ub_bytes": ("UB", size),
    "l1_bytes": ("L1", size),
    "l0c_bytes": ("L0C", size),
    "registers": ("registers", str),
    "spill_bytes": ("spills", size),
    "shared_bytes": ("shared", size),
}
"""Each figure's heading, and how it is written."""


def limit_of(job: JobResult, metric: str) -> int | None:
    if metric == "shared_bytes":
        return shared_memory_limit(job.target)
    return job.metrics.get(metric.removesuffix("_bytes") + "_limit_bytes")


def grid_limit(job: JobResult) -> int | None:
    """The most programs that one launch may have. A GPU limits each axis, not their product."""
    return 65535 if job.target.backend == "ascend" else None
