"""Folds the `stages` of a file and of those that it extends into one graph for a target."""

import graphlib
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tritonpipe.backends.contract import PIPELINES_FOLDER
from tritonpipe.backends.triton import FRONTEND_STAGE
from tritonpipe.config.document import Document
from tritonpipe.config.entries import as_text, existing_path, target_patterns
from tritonpipe.config.inserted_passes import with_edit
from tritonpipe.config.pipeline import Stage
from tritonpipe.config.schema import StageSection
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.target import Target


class Layer(NamedTuple):
    """One file's `stages`."""

    document: Document
    sections: dict[str, StageSection | None]

    @property
    def is_whole_graph(self) -> bool:
        return any(section and section.uses == FRONTEND_STAGE for section in self.sections.values())


def fold(
    layers: Sequence[Layer], target: Target
) -> tuple[tuple[Stage, ...], dict[str, InputError]]:
    """The stages in running order, and an error for each section that does not fit this target.

    A section that names a stage of another back end is an error only if it fits no target.
    """
    stages: dict[str, Stage] = {}
    misfits: dict[str, InputError] = {}
    dropped: set[str] = set()
    for document, sections in layers:
        for name, section in sections.items():
            place = document.place("stages", name)
            only_for = target_patterns(section.targets, place) if section else ()
            if only_for and not target.matches(only_for):
                continue
            if name not in stages and not (section and _has_action(section)):
                misfits[name] = unknown("stage", name, stages, place)
                misfits[name].hint += " (a new stage needs `uses`, `run` or `passes`)"
            elif section is None:
                del stages[name]
                dropped.add(name)
            else:
                stages[name] = _merge(stages.get(name, Stage(name=name)), section, document)
    _drop_unfed(stages, dropped, misfits)
    return _in_running_order(stages), misfits


def _has_action(section: StageSection) -> bool:
    return bool(section.uses or section.run or section.passes)


def _merge(stage: Stage, section: StageSection, document: Document) -> Stage:
    place = document.place("stages", stage.name)
    keys = document.places_under("stages", stage.name)
    if _has_action(section):
        stage = _with_new_action(stage, section, document)
    for at, edit in enumerate(section.edits):
        written = document.place("stages", stage.name, "edits", at)
        stage = with_edit(stage, edit, os.path.dirname(document.file), written)
    return replace(
        stage,
        needs=tuple(section.needs) or stage.needs,
        settings=stage.settings | section.settings,
        produces=section.produces or stage.produces,
        timeout=section.timeout or stage.timeout,
        memory=section.memory or stage.memory,
        declared=place,
        keys=stage.keys | keys,
    )


def _with_new_action(stage: Stage, section: StageSection, document: Document) -> Stage:
    """A replaced stage keeps only its place in the graph."""
    place = document.place("stages", stage.name)
    folder = os.path.dirname(document.file)
    if not re.fullmatch(r"\w[\w.-]*", stage.name):
        raise InputError("a stage's name takes letters, digits, '_', '.' and '-'", place)
    if sum(map(bool, (section.uses, section.run, section.passes))) > 1:
        raise InputError("a stage has only one of `uses`, `run` and `passes`", place)
    uses = section.uses or None
    if uses and (uses.endswith(".py") or "/" in uses):
        uses = existing_path(uses, folder, document.place("stages", stage.name, "uses"))
    return Stage(
        name=stage.name,
        uses=uses,
        run=tuple(map(as_text, section.run)),
        passes=tuple(section.passes),
        needs=stage.needs,
        folder=folder,
    )


def _drop_unfed(
    stages: dict[str, Stage], dropped: set[str], misfits: dict[str, InputError]
) -> None:
    """Removes the stages whose inputs are gone. That is no error where they were dropped."""
    while unfed := _first_unfed(stages):
        stage, need = unfed
        del stages[stage.name]
        if need in dropped:
            dropped.add(stage.name)
        else:
            misfits[stage.name] = misfits.get(need) or unknown(
                "stage", need, stages, stage.place_of("needs")
            )


def _first_unfed(stages: dict[str, Stage]) -> tuple[Stage, str] | None:
    """A stage, and the input that it lacks."""
    for stage in stages.values():
        for need in stage.needs:
            if need not in stages:
                return stage, need
    return None


def _in_running_order(stages: dict[str, Stage]) -> tuple[Stage, ...]:
    """As written, except that a stage follows those that it needs."""
    try:
        graphlib.TopologicalSorter({name: stage.needs for name, stage in stages.items()}).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        places = [stages[name].place_of("needs") for name in cycle]
        # Built-in pipelines have no cycles, so blame a user's file.
        own = (at for at in places if at and os.path.dirname(at.file) != str(PIPELINES_FOLDER))
        written = next(own, places[0])
        raise InputError(f"the stages form a cycle: {' -> '.join(cycle)}", written) from None
    ordered: dict[str, Stage] = {}

    def visit(name: str) -> None:
        if name not in ordered:
            for need in stages[name].needs:
                visit(need)
            ordered[name] = stages[name]

    for name in stages:
        visit(name)
    return tuple(ordered.values())
