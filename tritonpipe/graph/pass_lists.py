"""Stages that are a list of named passes, and edits to a back end's own list."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tritonpipe.backends import ir_kinds
from tritonpipe.backends.contract import IrKind
from tritonpipe.config.catalogue import builtin_passes
from tritonpipe.config.pipeline import Stage
from tritonpipe.graph.action import Action, TargetSetup
from tritonpipe.graph.pass_catalogue import Catalogue, Tool, checked, read_call, unknown_pass
from tritonpipe.model.errors import InputError, suggest, unknown
from tritonpipe.model.location import Location
from tritonpipe.worker.compile.messages import CompilePasses, PassInfo, RunPassList, Traceable
from tritonpipe.worker.compile.passes.edits import MARKER, Edit, Editor
from tritonpipe.worker.compile.passes.spelling import Call, numbered, parse_call, pass_and_run

_FORMS = {
    "{skip: PASS}": {"skip"},
    "{insert: PASS, before: PASS}": {"insert", "before"},
    "{insert: PASS, after: PASS}": {"insert", "after"},
    "{set: PASS, options: {NAME: VALUE}}": {"set", "options"},
}


def list_action(stage: Stage, kind: IrKind, setup: TargetSetup) -> Action:
    """The action of a stage with `passes`, whose input is of this kind."""
    mlir_kinds = {name: known for name, known in ir_kinds().items() if known.is_mlir}
    produces = stage.produces or (stage.name if stage.name in mlir_kinds else kind.name)
    if produces not in mlir_kinds:
        raise unknown("kind of MLIR", produces, mlir_kinds, stage.place_of("produces"))
    if stage.settings:
        hint = "write them after its name, as in tritongpu-pipeline=num-stages=2"
        raise InputError("each pass of a list takes its own options", stage.place_of("with"), hint)
    places = [_place(stage, "passes", at) for at in range(len(stage.passes))]
    calls = [
        (_mlir_call(text, place), place) for text, place in zip(stage.passes, places, strict=True)
    ]
    groups = tuple(_catalogue(setup).groups(calls, kind.name))
    opt = setup.backend.opt_programs(setup.target).get(produces)
    return Action(
        name=stage.name,
        request=RunPassList(setup.target, groups, produces, opt),
        toolchains=setup.toolchains,
        produces=mlir_kinds[produces],
    )


def with_edits(
    action: Action, stage: Stage, setup: TargetSetup
) -> tuple[Action, list[tuple[str, Stage]]]:
    """The action with the stage's `edits`, each checked against the list that it will meet.

    Also the Python passes in the order of that list, each with the marker that stands for it.
    """
    catalogue, request = _catalogue(setup), action.request
    if not isinstance(request, CompilePasses):
        raise _not_editable(stage, action, catalogue)
    calls = list(map(parse_call, catalogue.lists[request.stage]))
    tool = next(tool for tool in catalogue.tools if calls[0].name in tool.passes)
    markers = {own.name: f"{MARKER}{at}" for at, own in enumerate(stage.inserted)}
    edits = []
    for at, written in enumerate(stage.edits):
        edits.append(_edit(written, calls, catalogue, tool, markers, _place(stage, "edits", at)))
        calls = Editor(edits[-1:]).edited(calls)
    marked = {markers[own.name]: own for own in stage.inserted}
    passes = [(call.name, marked[call.name]) for call in calls if call.name in marked]
    return replace(action, request=replace(request, edits=tuple(edits))), passes


def _catalogue(setup: TargetSetup) -> Catalogue:
    assert setup.catalogue is not None
    return setup.catalogue


def _mlir_call(text: str, place: Location | None) -> Call:
    call = read_call(text, place)
    if call.name in dict(builtin_passes()):
        hint = f"give it a stage of its own, with `uses: {call.name}`"
        raise InputError(f"{call.name} is a Python pass, and this list is of MLIR's", place, hint)
    return call


def _place(stage: Stage, key: str, position: int) -> Location | None:
    return stage.keys.get(f"{key}.{position}") or stage.place_of(key)


def _not_editable(stage: Stage, action: Action, catalogue: Catalogue) -> InputError:
    hint = f"the stages that take edits are {', '.join(catalogue.lists)}"
    if isinstance(action.request, Traceable) and stage.uses:
        hint = "tap it with `with: {after: PASS}`, and go on in a stage with `passes`"
    message = f"stage '{stage.name}' has no list of a back end's passes that can be edited"
    return InputError(message, stage.place_of("edits"), hint)


def _edit(
    written: Mapping[str, Any],
    calls: list[Call],
    catalogue: Catalogue,
    tool: Tool,
    markers: Mapping[str, str],
    place: Location | None,
) -> Edit:
    _check_form(written, place)
    passes = tool.passes
    side = next(key for key in ("skip", "set", "before", "after") if key in written)
    edit = _anchored(str(written[side]), calls, passes, place)
    if side == "skip":
        return replace(edit, skip=True)
    if side == "set":
        call = read_call(f"{edit.anchor}={_spelled(written['options'])}", place)
        return replace(edit, options=checked(call, passes, place).options)
    if any(isinstance(item, Stage) for item in written["insert"]) and not edit.run:
        if (runs := [call.name for call in calls].count(edit.anchor)) > 1:
            message = f"a Python pass stands at one place, and {edit.anchor} runs {runs} times"
            raise InputError(message, place, f"name one run, such as {edit.anchor}#{runs}")
        edit = replace(edit, run=1)
    spelled = tuple(
        markers[item.name] if isinstance(item, Stage) else _inserted(item, catalogue, tool, place)
        for item in written["insert"]
    )
    return replace(edit, before=spelled) if side == "before" else replace(edit, after=spelled)


def _inserted(text: str, catalogue: Catalogue, tool: Tool, place: Location | None) -> str:
    call = read_call(text, place)
    if call.name in catalogue.names - tool.passes.keys():
        hint = "run it in a stage of its own, with `passes`"
        raise InputError(f"this stage runs in {tool.name}, which has no {call.name}", place, hint)
    return str(checked(call, tool.passes, place))


def _check_form(written: Mapping[str, Any], place: Location | None) -> None:
    keys = sorted(set().union(*_FORMS.values()))
    for key in written:
        if key not in keys:
            raise unknown("key of an edit", key, keys, place)
    if written.keys() not in _FORMS.values():
        raise InputError("this is not an edit", place, f"write {' or '.join(_FORMS)}")


def _anchored(
    label: str, calls: list[Call], passes: dict[str, PassInfo], place: Location | None
) -> Edit:
    """An edit of `name`, or of one of its runs, `name#2`."""
    name, run = pass_and_run(label.lstrip("-"))
    names = [call.name for call in calls]
    if name in passes and name not in names:
        hint = "`tritonpipe trace` lists a stage's passes, and `targets` limits a stage's section"
        raise InputError(f"this stage does not run {name} for this target", place, hint)
    if name not in names:
        raise unknown_pass(name, names, place)
    if run > names.count(name):
        message = f"this stage runs {name} {names.count(name)} time(s), so there is no '{label}'"
        raise InputError(message, place, suggest(label, numbered(names)))
    return Edit(name, run)


def _spelled(options: object) -> str:
    if isinstance(options, dict):
        return " ".join(f"{name}='{value}'" for name, value in options.items())
    return str(options)
