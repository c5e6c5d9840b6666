"""Python passes that are named with no stage of their own: in an edit, or on the command line."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tritonpipe.config.catalogue import builtin_passes, installed_passes
from tritonpipe.config.entries import existing_path
from tritonpipe.config.pipeline import Stage
from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location
from tritonpipe.worker.compile.passes.spelling import parse_options

_CALL = re.compile(r"(.*?\.py|-{0,2}[\w-]+)(?:\s*\{(.*)\}|=(.*))?", re.DOTALL)


def python_pass(text: str, folder: str, place: Location | None) -> Stage | None:
    """A stage for `FILE.py` or `NAME`, with options as `opt` spells them. None for MLIR's pass."""
    if (call := _CALL.fullmatch(text.strip())) is None:
        return None
    uses = name = call[1].lstrip("-")
    if call[1].endswith(".py"):
        uses = existing_path(call[1], folder, place)
        name = Path(uses.removesuffix("/__init__.py")).stem.replace("_", "-")
    elif name not in dict(builtin_passes()) and name not in installed_passes():
        return None
    try:
        settings = parse_options(call[2] or call[3] or "")
    except ValueError as error:
        raise InputError(str(error), place) from None
    return Stage(name=name, uses=uses, settings=settings, declared=place)


def with_edit(stage: Stage, edit: dict[str, Any], folder: str, place: Location | None) -> Stage:
    """The edit's Python passes become stages, which take their place in it."""
    if "insert" not in edit:
        return replace(stage, edits=(*stage.edits, edit))
    inserted = list(stage.inserted)
    items: list[Stage | str] = []
    for text in map(str, edit["insert"] if isinstance(edit["insert"], list) else [edit["insert"]]):
        if own := python_pass(text, folder, place):
            name = _unused(f"{stage.name}:{own.name}", [other.name for other in inserted])
            inserted.append(replace(own, name=name))
        items.append(inserted[-1] if own else text)
    return replace(stage, edits=(*stage.edits, edit | {"insert": items}), inserted=tuple(inserted))


def _unused(name: str, taken: Collection[str]) -> str:
    choices = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 2)))
    return next(choice for choice in choices if choice not in taken)
