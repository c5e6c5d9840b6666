"""Binds a target's stages to actions, and checks that each is fed the IR that it reads."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import msgspec

from tritonpipe.config.pipeline import Stage
from tritonpipe.graph.action import KINDS, MLIR_KINDS, Action, PassDescription, RunsWhen, Setting
from tritonpipe.graph.compilers import COMPILER_STAGES, compiler_action, extended, import_action
from tritonpipe.model.digest import digest
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.files import read_text
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.task import File, Input, Limits
from tritonpipe.toolchains.fingerprint import file_digest, files_digest, worker_digest

PASS_HANDLER = "tritonpipe.execution.pass_handlers:run_pass"
UNVERIFIED = ":unverified"
"""A pass or command that makes MLIR runs as `NAME:unverified`. `NAME` is the compiler's check."""


def bind(stages: Sequence[Stage], setting: Setting) -> tuple[Action, ...]:
    actions: list[Action] = []
    kinds: dict[str, str | None] = {}
    for stage in stages:
        limits = Limits(
            stage.timeout or setting.limits.seconds, stage.memory or setting.limits.memory_mib
        )
        action = extended(_action(stage, setting, kinds), needs=stage.needs, limits=limits)
        if stage.edits:
            from tritonpipe.graph.pass_lists import with_edits

            action = with_edits(action, stage, setting)
        kinds[stage.name] = action.produces
        if action.produces in MLIR_KINDS and not action.toolchains:
            actions.append(extended(action, name=stage.name + UNVERIFIED))
            action = import_action(stage.name, action.produces, setting)
            action = extended(action, needs=(stage.name + UNVERIFIED,), limits=limits)
        actions.append(action)
    return tuple(actions)


def entered_at(actions: Sequence[Action], kernel: Kernel, setting: Setting) -> tuple[Action, ...]:
    """The actions with the kernel's own IR files in place of the stages that they stand in for."""
    by_name = {action.name: action for action in actions}
    makers = {each.name: each for each in actions if each.produces and UNVERIFIED not in each.name}
    for name, path in kernel.ir.items():
        of_this_kind = (each for each in makers.values() if each.produces == name)
        replaced = makers.get(name) or next(of_this_kind, None)
        if replaced is None or replaced.produces is None:
            raise unknown(f"stage of {setting.target}", name, makers, kernel.place_of(f"ir.{name}"))
        text = read_text(Path(path), kernel.place_of(f"ir.{name}"))
        file = File(f".{replaced.produces}", text.encode())
        by_name[replaced.name] = extended(
            import_action(replaced.name, replaced.produces, setting),
            given=Input(stage="file", kind=replaced.produces, files={"ir": file}),
            arguments={"path": path},
            identity={os.path.basename(path): digest(path, text)},
            limits=replaced.limits,
            files=(path,),
        )
    for action in actions:
        needs_source = not action.needs and by_name[action.name] is action
        if needs_source and kernel.bundle is None:
            by_name[action.name] = extended(action, skip=f"it starts at {', '.join(kernel.ir)}")
    return tuple(by_name.values())


def _action(stage: Stage, setting: Setting, kinds: Mapping[str, str | None]) -> Action:
    if stage.run:
        _check_inputs(stage, [KINDS] * max(1, len(stage.needs)), kinds)
        return _command_action(stage, setting)
    if stage.passes:
        from tritonpipe.graph.pass_lists import list_action

        _check_inputs(stage, [MLIR_KINDS], kinds)
        return list_action(stage, kinds[stage.needs[0]] or "", setting)
    if stage.uses in COMPILER_STAGES:
        takes = COMPILER_STAGES[stage.uses].takes
        _check_inputs(stage, [[takes]] if takes else [], kinds)
        return compiler_action(stage, setting)
    description = setting.passes[stage.name]
    _check_inputs(stage, description.reads, kinds)
    return _pass_action(stage, description, kinds[stage.needs[0]], setting)


def _check_inputs(
    stage: Stage, wanted: Sequence[Sequence[str]], kinds: Mapping[str, str | None]
) -> None:
    """`wanted` has the kinds that each input may be, and `kinds` what each stage makes."""
    place = stage.place_of("needs")

    def makers(choices: Sequence[str]) -> list[str]:
        return [name for name, kind in kinds.items() if kind in choices]

    if len(stage.needs) != len(wanted):
        example = ", ".join(next(reversed(makers(each)), each[0]) for each in wanted)
        message = f"stage '{stage.name}' reads {len(wanted)} input(s), not {len(stage.needs)}"
        raise InputError(message, place, f"write `needs: [{example}]`")
    for need, choices in zip(stage.needs, wanted, strict=True):
        if kinds[need] not in choices:
            read = "IR" if choices is KINDS else " or ".join(choices)
            made = kinds[need] or "only findings"
            hint = f"did you mean '{makers(choices)[-1]}'?" if makers(choices) else ""
            message = f"stage '{stage.name}' reads {read}, but '{need}' makes {made}"
            raise InputError(message, place, hint)


def _pass_action(
    stage: Stage, description: PassDescription, first_kind: str | None, setting: Setting
) -> Action:
    holds = not description.targets or setting.target.matches(description.targets)
    return Action(
        name=stage.name,
        produces=first_kind if description.rewrites else None,
        handler=PASS_HANDLER,
        arguments={
            "reference": description.reference,
            "version": description.version,
            "settings": stage.settings,
            "target": msgspec.to_builtins(setting.target),
        },
        identity={
            "the pass": description.version,
            "the target": str(setting.target),
            "tritonpipe": pass_api_digest(),
            **stage.settings,
        },
        runs_when=_runs_when(description),
        skip="" if holds else f"{description.name} does not hold on {setting.target}",
        files=description.files,
    )


def _runs_when(description: PassDescription) -> RunsWhen:
    if description.rewrites:
        return "succeeded"
    return "failed" if description.explains_failure else "published"


@cache
def pass_api_digest() -> str:
    """All of tritonpipe that a pass's result can depend on."""
    package = Path(__file__).parent.parent
    folders = (package / name for name in ("analysis", "ir", "model"))
    files = [path for folder in folders for path in folder.rglob("*.py")]
    return files_digest([*files, package / "execution/pass_handlers.py"])


def _command_action(stage: Stage, setting: Setting) -> Action:
    place = stage.place_of("run")
    produces = stage.produces or "text"
    if produces not in KINDS:
        raise unknown("kind of IR", produces, KINDS, stage.place_of("produces"))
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
    return Action(
        name=stage.name,
        produces=produces,
        handler=".command:run_command",
        arguments={
            "command": [program, *stage.run[1:]],
            "cwd": stage.folder,
            "produces": produces,
            "target_name": str(setting.target),
        },
        identity={
            "the command": [stage.run, stage.folder, stage.needs, produces],
            "the target": str(setting.target),
            "tritonpipe": worker_digest(),
            **{os.path.relpath(path, stage.folder): file_digest(Path(path)) for path in files},
        },
        files=files,
    )
