"""Goes from a pipeline's findings to changes that are known to remove them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext

from tritonpipe.config.entries import existing_path
from tritonpipe.config.load import build_pipeline, load_pipeline
from tritonpipe.config.pipeline import Entry, Pipeline
from tritonpipe.execution.session import Session
from tritonpipe.fixes.bench import Bench
from tritonpipe.fixes.outcome import Fixes
from tritonpipe.fixes.repair import Repair
from tritonpipe.graph.selection import Selection
from tritonpipe.model.errors import InputError
from tritonpipe.model.target import Target


def fix(
    path: str | os.PathLike[str],
    targets: Sequence[str | Target] = (),
    *,
    unsafe: bool = False,
    migrate: bool = False,
    session: Session | None = None,
) -> Fixes:
    """The confirmed fixes for a script or a pipeline file. `Fixes.write` applies them."""
    file = existing_path(os.fspath(path), ".", None)

    def load(overlay: Mapping[str, str]) -> Pipeline:
        if file.lower().endswith((".yaml", ".yml")):
            return load_pipeline(file, targets, overlay)
        if not targets:
            raise InputError("name a target to compile for")
        return build_pipeline(targets, [Entry(source=file)])

    with nullcontext(session) if session else Session() as running:
        return Repair(Bench(running, load, Selection()), unsafe).run(migrate)
