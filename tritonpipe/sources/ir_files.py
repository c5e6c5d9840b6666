"""IR files, and the folders in which Triton caches or dumps them, as kernels."""

import json
import re
from pathlib import Path
from typing import Any

from tritonpipe.backends import BACKENDS, ir_kinds
from tritonpipe.backends.triton import COMMON_RECORDED_OPTIONS
from tritonpipe.config.pipeline import Entry
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.files import read_text
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.rules import ASSUMED_CONFIG, NOT_CHECKED
from tritonpipe.model.target import Target
from tritonpipe.sources.context import Context, Loaded
from tritonpipe.sources.ir_outline import (
    Outline,
    depth,
    layout_options,
    outline,
    stage_in_name,
    without_stage,
)


def claims(path: Path) -> bool:
    return path.suffix == ".mlir" or stage_in_name(path) is not None


def in_folder(folder: Path) -> list[Path]:
    """Each kernel's earliest stage, since the later ones follow from it."""
    kernels: dict[Path, list[Path]] = {}
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if claims(path) and not hidden and path.is_file() and _may_be_kernel(path):
            kernels.setdefault(without_stage(path), []).append(path)
    return [min(paths, key=_position) for paths in kernels.values()]


def _may_be_kernel(path: Path) -> bool:
    """Other tools' files are called `.mlir` and `.source` too."""
    if path.suffix not in (".mlir", ".source"):
        return True
    return re.search(rb"\b(tt|func)\.func\b", path.read_bytes()) is not None


def _position(path: Path) -> int:
    stage = stage_in_name(path)
    return depth(ir_kinds()[stage]) if stage else len(ir_kinds())


def load(entry: Entry, context: Context) -> Loaded:
    path = Path(entry.source)
    found = outline(path, read_text(path, entry.place_of("source")))
    if entry.function not in (None, found.function):
        raise unknown("function", str(entry.function), [found.function], entry.place_of("function"))
    metadata, ttgir = (Path(f"{without_stage(path)}.{suffix}") for suffix in ("json", "ttgir"))
    files = (str(path), str(metadata), str(ttgir))
    if context.target.backend not in found.backends:
        return Loaded(notes=(_unsuitable(found, path, context.target),), files=files)
    # `--set` names constexprs and options alike, and IR has no constexprs left.
    overrides = {
        name: value for name, value in entry.constexprs.items() if name in _options_in_metadata()
    }
    kernel = Kernel(
        name=entry.name or found.function,
        location=found.definition,
        declared=entry.declared,
        ir={found.stage: str(path)},
        options=_recorded_options(metadata, ttgir) | overrides | entry.options | found.options,
        args=entry.args,
        tensors=entry.tensors,
        grid=entry.grid,
        launches=entry.launches,
        matrix=entry.matrix,
        exclude=entry.exclude,
        env=entry.env,
        targets=entry.targets,
        notes=_other_chip(found, path, context.target),
        keys=entry.keys,
        recorded=True,
    )
    return Loaded((kernel,), files=files)


def _options_in_metadata() -> list[str]:
    """The rest of a kernel's metadata describes the result, or the machine that compiled it."""
    own = (name for backend in BACKENDS.values() for name in backend.recorded_options)
    return [*COMMON_RECORDED_OPTIONS, *own]


def _recorded_options(path: Path, ttgir: Path) -> dict[str, Any]:
    """A cache folder has them as JSON. In a dump folder, only the ttgir tells some."""
    if not path.is_file():
        return layout_options(read_text(ttgir)) if ttgir.is_file() else {}
    try:
        metadata = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        place = Location(str(path), error.lineno, error.colno)
        raise InputError(f"the kernel's metadata is not JSON: {error.msg}", place) from None
    recorded = metadata if isinstance(metadata, dict) else {}
    return {
        name: recorded[name] for name in _options_in_metadata() if recorded.get(name) is not None
    }


def _unsuitable(found: Outline, path: Path, target: Target) -> Finding:
    example = BACKENDS[found.backends[0]].example
    return Finding(
        rule=NOT_CHECKED,
        severity="warning",
        location=Location(str(path)),
        message=f"this {found.stage} is for {found.chip or ' or '.join(found.backends)}, "
        f"so it cannot be compiled for {target}",
        help=f"pass --target {found.chip or example}, or give the kernel's ttir, which suits any",
    )


def _other_chip(found: Outline, path: Path, target: Target) -> tuple[Finding, ...]:
    if found.chip in ("", str(target)):
        return ()
    note = Finding(
        rule=ASSUMED_CONFIG,
        severity="note",
        location=Location(str(path)),
        message=f"this {found.stage} was made for {found.chip}, and goes to {target} as it is",
        help=f"give the kernel's ttir to see what the compiler would choose for {target}",
    )
    return (note,)
