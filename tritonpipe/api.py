"""What scripts call. `tritonpipe` itself offers the same names."""

import os
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tritonpipe.config.entries import existing_path
from tritonpipe.config.load import build_pipeline, load_pipeline
from tritonpipe.config.pipeline import Entry, Pipeline
from tritonpipe.execution.session import Session
from tritonpipe.graph.plan import Plan
from tritonpipe.graph.selection import Selection
from tritonpipe.model.errors import InputError, ToolchainError, TritonpipeError
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.result import JobResult, Report, StageResult
from tritonpipe.report.render import render
from tritonpipe.sources.live import kernel_of as kernel
from tritonpipe.sources.live import listed
from tritonpipe.sources.recording import record

__all__ = [
    "Finding",
    "InputError",
    "JobResult",
    "Kernel",
    "Pipeline",
    "Plan",
    "Report",
    "Selection",
    "Session",
    "StageResult",
    "ToolchainError",
    "TritonpipeError",
    "kernel",
    "load",
    "pipeline",
    "record",
    "render",
    "run",
]

StrPath = str | os.PathLike[str]


def load(
    path: StrPath,
    targets: str | Sequence[str] = (),
    *,
    device: str | None = None,
    allow_writes: bool = False,
) -> Pipeline:
    """The pipeline in a file. `targets` are compiled for as well as the file's own."""
    return replace(load_pipeline(path, listed(targets), device=device), allow_writes=allow_writes)


def pipeline(
    kernels: Iterable[Kernel | StrPath],
    targets: str | Sequence[str] = (),
    *,
    extends: StrPath | None = None,
    device: str | None = None,
    toolchains: str | Sequence[str] = (),
    allow_writes: bool = False,
) -> Pipeline:
    """A pipeline of kernels from `kernel` or `record`, and of paths such as `check` takes.

    Its stages are the built-in ones, or with all other settings those of the file `extends`.
    """
    if not targets and not device and extends is None:
        raise InputError("a pipeline needs targets", hint='such as ["cuda:90", "Ascend910B3"]')
    base = (
        build_pipeline(listed(targets), (), device)
        if extends is None
        else load(extends, targets, device=device)
    )
    return replace(
        base,
        kernels=tuple(given if isinstance(given, Kernel) else _entry(given) for given in kernels),
        toolchains=dict.fromkeys(listed(toolchains)) or base.toolchains,
        allow_writes=allow_writes,
    )


def run(
    work: Pipeline | StrPath,
    *,
    cache_dir: StrPath | None = None,
    jobs: int | None = None,
    allow_writes: bool = False,
) -> Report:
    """Runs a pipeline, or a pipeline file. For several runs, a `Session` keeps workers warm."""
    loaded = work if isinstance(work, Pipeline) else load(work)
    with Session(cache_dir, jobs) as session:
        return session.run(replace(loaded, allow_writes=allow_writes or loaded.allow_writes))


def _entry(path: StrPath) -> Entry:
    return Entry(source=existing_path(os.fspath(path), ".", None))
