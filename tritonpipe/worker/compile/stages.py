"""Triton's stages after the frontend, each resumed from the artifact of the one before."""

from __future__ import annotations

import json
from contextlib import nullcontext
from typing import Any

from tritonpipe.model.target import Target
from tritonpipe.worker.compile.messages import CompileStage
from tritonpipe.worker.compile.mlir_driver import GENERIC, reprint
from tritonpipe.worker.compile.triton_api import Compiler, generic_form
from tritonpipe.worker.diagnostics import compiler_errors, compiler_warnings
from tritonpipe.worker.rpc.context import TaskContext


def compiler_for(target: Target, task: TaskContext, is_gluon: bool = False) -> Compiler:
    return Compiler(target.triton, task.options, task.facts, is_gluon)


def compile_stage(request: CompileStage, task: TaskContext) -> None:
    (previous,) = task.inputs
    path = previous.path()
    with compiler_errors(task):
        # Only Gluon goes from the frontend straight to ttgir.
        is_gluon = (previous.kind, request.stage) == ("frontend", "ttgir")
        compiler = compiler_for(request.target, task, is_gluon)
        source = compiler.parse(path) if previous.is_mlir else path.read_text("utf-8")
        with compiler_warnings(task) if request.stage in ("ttgir", "llir") else nullcontext():
            output = compiler.stage(request.stage)(source)
        if request.opt:
            publish_text(task, request.stage, output, task.locate(request.opt))
        elif isinstance(output, (str, bytes)):
            task.publish("ir", f".{request.stage}", output)
        else:
            publish_module(task, request.stage, output)
    task.metrics |= compiler.figures
    if compiler.metadata.written and not request.opt:
        task.publish("metadata", ".json", json.dumps(compiler.metadata.written, default=vars))


def publish_module(task: TaskContext, extension: str, module: Any) -> None:
    """One of libtriton's modules, in both forms."""
    task.publish("text", f".{extension}", str(module))
    task.publish("ir", f".{extension}", generic_form(module))


def publish_text(task: TaskContext, extension: str, module: str, opt: str) -> None:
    """A module that only the program `opt` can read, in both forms."""
    task.publish("text", f".{extension}", module)
    task.publish("ir", f".{extension}", reprint(opt, task.published["text"], GENERIC))
