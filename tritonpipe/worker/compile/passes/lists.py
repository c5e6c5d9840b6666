"""Lists of named passes, for `tritonpipe opt` and for stages with `passes`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tritonpipe.worker.compile.messages import (
    ListPasses,
    ListStagePasses,
    PassInfo,
    RunPassList,
    Translate,
)
from tritonpipe.worker.compile.mlir_driver import GENERIC, LOCATIONS, ONE_THREAD
from tritonpipe.worker.compile.passes import programs, registry
from tritonpipe.worker.compile.passes.control import PassRunner, own_passes, own_words
from tritonpipe.worker.compile.passes.spelling import Call, parse_call
from tritonpipe.worker.compile.stages import compiler_for
from tritonpipe.worker.compile.triton_api import (
    IS_ASCEND,
    generic_form,
    options_in_layouts,
    plain_form,
)
from tritonpipe.worker.compile.unregistered import allow_unregistered_dialects
from tritonpipe.worker.diagnostics import compiler_errors
from tritonpipe.worker.rpc.context import Refusal, TaskContext

_RESULT = "result.mlir"


def list_passes(request: ListPasses, task: TaskContext) -> dict[str, PassInfo]:
    if request.program is None:
        return registry.catalogue()
    program = task.locate(request.program)
    return programs.catalogue(program) if Path(program).exists() else {}


def list_stage_passes(request: ListStagePasses, task: TaskContext) -> dict[str, list[str]]:
    lists = own_passes(request.target, task)
    return {stage: list(map(str, calls)) for stage, calls in lists.items()}


def run_list(request: RunPassList, task: TaskContext) -> None:
    with warnings.catch_warnings():
        # Triton's Python warns about options that no pass reads.
        warnings.simplefilter("ignore")
        try:
            run_groups(request, PassRunner(request.target, task))
        finally:
            if request.for_terminal:
                task.publish("log", ".txt", own_words(task.printed()))


def run_groups(request: RunPassList, runner: PassRunner) -> None:
    task = runner.task
    path = task.inputs[0].path()
    for group in request.groups:
        calls = list(map(parse_call, group.passes))
        with compiler_errors(task):
            if group.program:
                forms = _run_in_program(request, runner, task.locate(group.program), path, calls)
            else:
                forms = _run_in_library(request, runner, path, calls)
        for role, text in forms.items():
            task.publish(role, f".{request.produces}", text)
        path = task.published["ir"]


def translate(request: Translate, task: TaskContext) -> None:
    with compiler_errors(task):
        source = compiler_for(request.target, task).parse(task.inputs[0].path())
        task.options = options_in_layouts(source)
        compiler = compiler_for(request.target, task)
        with PassRunner(request.target, task).intercepting():
            for stage in request.stages:
                source = compiler.stage(stage)(source)
    task.publish("text", ".txt", source)


def _run_in_library(
    request: RunPassList, runner: PassRunner, path: Path, calls: list[Call]
) -> dict[str, str]:
    compiler = compiler_for(request.target, runner.task)
    registry.load_every_dialect(compiler.context)
    if request.allow_unregistered:
        allow_unregistered_dialects(compiler.context)
    with _reading(runner.task), registry.printing_notes(compiler.context):
        module = compiler.parse(path)
    runner.run(module, calls)
    forms = {"text": str(module)}
    if request.for_terminal and not IS_ASCEND:
        forms["plain"] = plain_form(module)
    return forms | {"ir": generic_form(module)}


def _run_in_program(
    request: RunPassList, runner: PassRunner, program: str, path: Path, calls: list[Call]
) -> dict[str, str]:
    command = [program, ONE_THREAD]
    if request.allow_unregistered:
        command.append("--allow-unregistered-dialect")
    with _reading(runner.task):
        generic = runner.run_program([*command, str(path), LOCATIONS], calls, GENERIC)
    Path(_RESULT).write_text(generic, "utf-8")

    def printed(*flags: str) -> str:
        return programs.run(request.target, runner.task, [*command, _RESULT, *flags], [])

    forms = {"ir": generic, "text": printed(LOCATIONS)}
    return forms | {"plain": printed()} if request.for_terminal else forms


@contextmanager
def _reading(task: TaskContext) -> Iterator[None]:
    """An error that no pass is to blame for lies in the input."""
    try:
        with compiler_errors(task):
            yield
    except Refusal as refusal:
        if refusal.outcome == "error" and "reproducer" not in task.published:
            refusal.outcome = "unreadable"
        raise
