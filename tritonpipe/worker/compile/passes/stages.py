"""Triton's stages that are made of MLIR passes: with edits, and the pass to blame if they fail."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tritonpipe.worker.compile.messages import CompilePasses
from tritonpipe.worker.compile.mlir_driver import reprint
from tritonpipe.worker.compile.stages import (
    compile_stage,
    compiler_for,
    publish_module,
    publish_text,
)
from tritonpipe.worker.diagnostics import collect_warnings, compiler_errors
from tritonpipe.worker.rpc.context import Refusal, TaskContext

if TYPE_CHECKING:
    from tritonpipe.worker.compile.passes.control import PassRunner


def compile_passes(request: CompilePasses, task: TaskContext) -> None:
    """An unedited stage runs as the back end runs it, and pass by pass only if that fails."""
    if not request.edits:
        try:
            return compile_stage(request, task)
        except Refusal as refusal:
            if not refusal.repeatable:
                raise
    from tritonpipe.worker.compile.passes.control import PassRunner

    return compile_edited(request, PassRunner(request.target, task))


def compile_edited(request: CompilePasses, runner: PassRunner) -> None:
    """The part of the stage from `start` to `stop`. A rewrite's output is its second input."""
    from tritonpipe.worker.compile.passes.control import Stopped

    task = runner.task
    original, rewritten = task.inputs[0], task.inputs[-1]
    if request.start:
        _verify(request, task)
    # The back end's function takes a module of libtriton's, even where a program runs the passes.
    task.inputs = (original if request.opt else rewritten,)
    resumed = rewritten.path() if request.start else None
    try:
        with runner.intercepting(request.edits, request.start, request.stop, resumed):
            compile_stage(request, task)
    except Stopped as stopped:
        collect_warnings(task)
        with compiler_errors(task):
            if request.opt:
                publish_text(task, "mlir", stopped.module, task.locate(request.opt))
            else:
                publish_module(task, "mlir", stopped.module)


def _verify(request: CompilePasses, task: TaskContext) -> None:
    path = task.inputs[-1].path()
    try:
        with compiler_errors(task):
            if request.opt:
                reprint(task.locate(request.opt), path)
            else:
                compiler_for(request.target, task).parse(path)
    except Refusal as refusal:
        refusal.amend(message=f"the compiler rejects the IR that a Python pass made: {refusal}")
        raise
