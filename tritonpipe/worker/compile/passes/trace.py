"""Every pass of a stage, with the IR before and after it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tritonpipe.worker.compile.messages import PassTrace, RunPassList, TraceStage
from tritonpipe.worker.compile.mlir_driver import GENERIC, reprint
from tritonpipe.worker.compile.passes.control import PassRunner
from tritonpipe.worker.compile.passes.lists import run_groups
from tritonpipe.worker.compile.passes.stages import compile_edited
from tritonpipe.worker.compile.passes.steps import as_trace
from tritonpipe.worker.compile.stages import compiler_for
from tritonpipe.worker.compile.triton_api import generic_form
from tritonpipe.worker.rpc.context import Refusal, TaskContext


def trace_stage(request: TraceStage, task: TaskContext) -> PassTrace:
    runner = PassRunner(request.target, task, tracing=True)
    with suppress(Refusal):
        if isinstance(request.stage, RunPassList):
            run_groups(request.stage, runner)
        else:
            compile_edited(request.stage, runner)
    trace = as_trace(runner.steps)
    if not request.generic:
        return trace
    return replace(trace, modules=[_generic(request, task, text) for text in trace.modules])


def _generic(request: TraceStage, task: TaskContext, text: str) -> str:
    path = Path("step.mlir")
    path.write_text(text, "utf-8")
    if request.stage.opt:
        return reprint(task.locate(request.stage.opt), path, GENERIC)
    return generic_form(compiler_for(request.target, task).parse(path))
