"""What a launcher must know of a binary, such as its name, its warps and its shared memory."""

import json
from functools import lru_cache
from pathlib import Path

from tritonpipe.backends import syntax_of
from tritonpipe.model.bundle import Value
from tritonpipe.model.result import JobResult, StageResult

ROLE = "metadata"
"""Each of Triton's stages publishes what it added, under this role."""


def binary_of(job: JobResult) -> StageResult | None:
    binaries = (stage for stage in job.stages if stage.kind and not syntax_of(stage.kind))
    return next((stage for stage in binaries if stage.artifact and not stage.failure), None)


def lineage(job: JobResult, stage: StageResult) -> list[StageResult]:
    """The stages that led to this one, in order, and then itself."""
    return [*(lineage(job, job.stage(stage.needs[0])) if stage.needs else ()), stage]


def written_for(job: JobResult, binary: StageResult) -> dict[str, Value]:
    paths = (stage.files[ROLE] for stage in lineage(job, binary) if ROLE in stage.files)
    return {name: value for path in paths for name, value in _read(path).items()}


@lru_cache
def _read(stored: str) -> dict[str, Value]:
    """The store names a file by its content, and many jobs share one."""
    values: dict[str, Value] = json.loads(Path(stored).read_bytes())
    return values
