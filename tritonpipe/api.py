"""What scripts call. `tritonpipe` itself offers the same names."""

import os
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tritonpipe.config.entries import existing_path
from tritonpipe.config.load import build_pipeline
from tritonpipe.config.load import load_pipeline as load
from tritonpipe.config.pipeline import Entry, Pipeline
from tritonpipe.execution.session import Session
from tritonpipe.graph.plan import Plan
from tritonpipe.graph.selection import Selection
from tritonpipe.model.errors import InputError, ToolchainError, TritonpipeError
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.result import JobResult, Report, StageResult
from tritonpipe.report.formats import render
from tritonpipe.sources.live import kernel_of as kernel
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

Path = str | os.PathLike[str]


def pipeline(
    kernels: Iterable[Kernel | Path],
    targets: str | Sequence[str] = (),
    *,
    extends: Path | None = None,
    toolchains: Sequence[str] = (),
) -> Pipeline:
    """A pipeline of kernels from `kernel` or `record`, and of paths such as `check` takes.

    Its stages are the built-in ones, or with all other settings those of the file `extends`.
    """
    names = [targets] if isinstance(targets, str) else targets
    if not names and extends is None:
        raise InputError("a pipeline needs targets", hint='such as ["cuda:90", "Ascend910B3"]')
    base = build_pipeline(names, ()) if extends is None else load(extends, names)
    return replace(
        base,
        kernels=tuple(x if isinstance(x, Kernel) else _entry(x) for x in kernels),
        toolchains=dict.fromkeys(toolchains) or base.toolchains,
    )


def run(work: Pipeline | Path, *, cache_dir: Path | None = None, jobs: int | None = None) -> Report:
    """Runs a pipeline, or a pipeline file. For several runs, a `Session` keeps workers warm."""
    with Session(cache_dir, jobs) as session:
        return session.run(work if isinstance(work, Pipeline) else load(work))


def _entry(path: Path) -> Entry:
    return Entry(source=existing_path(os.fspath(path), ".", None))
