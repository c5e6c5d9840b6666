"""Binds a target's stages to actions, and checks that each is fed the IR that it reads."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tritonpipe.backends import BACKENDS, compiler_stage_names, ir_kinds
from tritonpipe.backends.contract import IrKind
from tritonpipe.backends.gpu import TTGIR
from tritonpipe.backends.triton import TTIR
from tritonpipe.config.pipeline import Stage
from tritonpipe.graph.action import Action, PassDescription, RunsWhen, TargetSetup
from tritonpipe.graph.inserted_passes import around_passes
from tritonpipe.graph.pass_lists import list_action, with_edits
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.files import read_text
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.result import NO_TTIR
from tritonpipe.toolchains.fingerprint import file_digest
from tritonpipe.toolchains.task import Limits
from tritonpipe.worker.analyze.messages import PassDeclaration, RunPass
from tritonpipe.worker.command.messages import RunCommand
from tritonpipe.worker.compile.messages import ImportIr
from tritonpipe.worker.rpc.messages import File, Input

UNVERIFIED = ":unverified"
"""A pass or command that makes MLIR runs as `NAME:unverified`. `NAME` is the compiler's check."""

_Made = Mapping[str, IrKind | None]
"""What each earlier stage makes."""


def bind(stages: Sequence[Stage], setup: TargetSetup) -> tuple[Action, ...]:
    actions: list[Action] = []
    made: dict[str, IrKind | None] = {}
    for stage in stages:
        limits = Limits(
            stage.timeout or setup.limits.seconds, stage.memory or setup.limits.memory_mib
        )
        action = replace(_action(stage, setup, made), needs=stage.needs, limits=limits)
        if stage.edits:
            *parts, action = _edited(action, stage, setup, made)
            actions += parts
        made[stage.name] = action.produces
        if action.produces and action.produces.is_mlir and not action.toolchains:
            actions.append(replace(action, name=stage.name + UNVERIFIED))
            action = import_action(stage.name, action.produces, setup)
            action = replace(action, needs=(stage.name + UNVERIFIED,), limits=limits)
        actions.append(action)
    return tuple(actions)


def entered_at(actions: Sequence[Action], kernel: Kernel, setup: TargetSetup) -> tuple[Action, ...]:
    """The actions with the kernel's own IR files in place of the stages that they stand in for."""
    by_name = {action.name: action for action in actions}
    made = {
        action.name: action.produces
        for action in actions
        if action.produces and ":" not in action.name
    }
    for written, path in kernel.ir.items():
        place = kernel.place_of(f"ir.{written}")
        of_this_kind = (name for name, kind in made.items() if kind.name == written)
        if (name := written if written in made else next(of_this_kind, None)) is None:
            raise unknown(f"stage of {setup.target}", written, made, place)
        kind = made[name]
        file = File(f".{kind.name}", read_text(Path(path), place).encode())
        by_name[name] = replace(
            import_action(name, kind, setup, path),
            given=Input(kind.name, kind.is_mlir, {"ir": file}),
            limits=by_name[name].limits,
            files=(path,),
        )
    for action in actions:
        needs_source = not action.needs and by_name[action.name] is action
        if needs_source and kernel.bundle is None:
            by_name[action.name] = replace(action, skip=f"it starts at {', '.join(kernel.ir)}")
    return tuple(by_name.values())


def without_ttir(actions: Sequence[Action]) -> tuple[Action, ...]:
    """The actions for a Gluon kernel, whose ttgir is made from the frontend's IR."""
    sources: dict[str, tuple[str, ...]] = {}
    changed = []
    for action in actions:
        before = sources.get(action.needs[0]) if action.needs else None
        if action.produces == TTIR:
            sources[action.name] = before or action.needs
            action = replace(action, skip=NO_TTIR)
        elif before and action.produces == TTGIR:
            action = replace(action, needs=before)
        changed.append(action)
    return tuple(changed)


def pass_action(
    stage: Stage, description: PassDescription, first_kind: IrKind | None, setup: TargetSetup
) -> Action:
    declared = description.declared
    holds = not declared.targets or setup.target.matches(declared.targets)
    return Action(
        name=stage.name,
        request=RunPass(
            description.reference,
            description.version,
            stage.settings,
            setup.target,
            description.is_builtin,
        ),
        produces=first_kind if declared.rewrites else None,
        optional_needs=tuple(
            need for need, kinds in zip(stage.needs, declared.reads, strict=False) if "" in kinds
        ),
        runs_when=_runs_when(declared),
        skip="" if holds else f"{declared.name} does not hold on {setup.target}",
        files=description.files,
    )


def _edited(action: Action, stage: Stage, setup: TargetSetup, made: _Made) -> list[Action]:
    action, passes = with_edits(action, stage, setup)
    takes = made[stage.needs[0]]
    assert takes is not None
    return around_passes(
        action,
        passes,
        takes,
        setup,
        lambda own, kind: pass_action(own, setup.passes[own.name], kind, setup),
    )


def _action(stage: Stage, setup: TargetSetup, made: _Made) -> Action:
    if stage.run:
        _check_inputs(stage, [list(ir_kinds())] * max(1, len(stage.needs)), made)
        return _command_action(stage, setup)
    if stage.passes:
        _check_inputs(stage, [[name for name, kind in ir_kinds().items() if kind.is_mlir]], made)
        kind = made[stage.needs[0]]
        assert kind is not None
        return list_action(stage, kind, setup)
    if stage.uses in compiler_stage_names():
        return _compiler_action(stage, setup, made)
    description = setup.passes[stage.name]
    _check_inputs(stage, description.declared.reads, made)
    return pass_action(stage, description, made[stage.needs[0]], setup)


def _compiler_action(stage: Stage, setup: TargetSetup, made: _Made) -> Action:
    if (compiler := setup.backend.usable_stages.get(stage.uses or "")) is None:
        having = [name for name, backend in BACKENDS.items() if stage.uses in backend.usable_stages]
        hint = f"add `targets: [{', '.join(having)}]` to the stage"
        message = f"{stage.uses} does not compile for {setup.target}"
        raise InputError(message, stage.place_of("uses"), hint)
    _check_inputs(stage, [[compiler.takes.name]] if compiler.takes else [], made)
    work = compiler.work(setup.target, setup.toolchains, stage.settings)
    takes_flags = compiler.flag_check(setup.target, stage.settings) is not None
    return Action(
        name=stage.name,
        request=work.request,
        follow_up=work.follow_up,
        toolchains=tuple(work.toolchains),
        produces=compiler.produces,
        options={} if takes_flags else stage.settings,
        skip=work.skip,
    )


def import_action(name: str, kind: IrKind, setup: TargetSetup, path: str | None = None) -> Action:
    opt = setup.backend.opt_programs(setup.target).get(kind.name)
    needed = (setup.triton.name, opt and opt.toolchain)
    return Action(
        name=name,
        request=ImportIr(setup.target, opt, path),
        toolchains=tuple(toolchain for toolchain in setup.toolchains if toolchain.name in needed),
        produces=kind,
    )


def _check_inputs(stage: Stage, wanted: Sequence[Sequence[str]], made: _Made) -> None:
    """`wanted` has the kinds that each input may be. An empty one makes it optional."""
    place = stage.place_of("needs")
    kinds = {name: kind.name for name, kind in made.items() if kind}

    def makers(choices: Sequence[str]) -> list[str]:
        return [name for name, kind in kinds.items() if kind in choices]

    while len(wanted) > len(stage.needs) and "" in wanted[-1]:
        wanted = wanted[:-1]
    if len(stage.needs) != len(wanted):
        example = ", ".join(next(reversed(makers(choices)), choices[0]) for choices in wanted)
        message = f"stage '{stage.name}' reads {len(wanted)} input(s), not {len(stage.needs)}"
        raise InputError(message, place, f"write `needs: [{example}]`")
    for need, choices in zip(stage.needs, wanted, strict=True):
        if kinds.get(need) not in choices:
            read = "IR" if stage.run else " or ".join(filter(None, choices))
            hint = f"did you mean '{makers(choices)[-1]}'?" if makers(choices) else ""
            what = kinds.get(need, "only findings")
            message = f"stage '{stage.name}' reads {read}, but '{need}' makes {what}"
            raise InputError(message, place, hint)


def _runs_when(declared: PassDeclaration) -> RunsWhen:
    if declared.rewrites:
        return "succeeded"
    return "failed" if declared.explains_failure else "published"


def _command_action(stage: Stage, setup: TargetSetup) -> Action:
    place = stage.place_of("run")
    produces = stage.produces or "text"
    if produces not in ir_kinds():
        raise unknown("kind of IR", produces, ir_kinds(), stage.place_of("produces"))
    if stage.settings:
        raise InputError("a command takes its options in `run`", stage.place_of("with"))
    for name in re.findall(r"\{input:([^}]*)\}", " ".join(stage.run)):
        if name not in stage.needs:
            raise unknown("input", name, stage.needs, place)
    name = stage.run[0]
    program = shutil.which(os.path.join(stage.folder, name) if "/" in name else name)
    if program is None:
        hint = "`run` is a list of arguments, and no shell reads it" if " " in name else ""
        raise InputError(f"cannot find the program '{name}'", place, hint)
    # A file may be named as in `--config=FILE`.
    words = [word for argument in stage.run[1:] for word in (argument, argument.partition("=")[2])]
    named = (os.path.join(stage.folder, word) for word in words)
    files = (program, *filter(os.path.isfile, named))
    request = RunCommand(
        command=(program, *stage.run[1:]),
        folder=stage.folder,
        input_names=stage.needs,
        produces=produces,
        target=str(setup.target),
        file_digests={
            os.path.relpath(path, stage.folder): file_digest(Path(path)) for path in files
        },
    )
    return Action(name=stage.name, request=request, produces=ir_kinds()[produces], files=files)
