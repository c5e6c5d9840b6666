"""Triton's stages that are made of MLIR passes: with edits, and the pass to blame if they fail."""

from __future__ import annotations

from tritonpipe.worker.compile.messages import CompilePasses
from tritonpipe.worker.compile.stages import compile_stage
from tritonpipe.worker.rpc.context import Refusal, TaskContext


def compile_passes(request: CompilePasses, task: TaskContext) -> None:
    """An unedited stage runs as the back end runs it, and pass by pass only if that fails."""
    if not request.edits:
        try:
            return compile_stage(request, task)
        except Refusal as refusal:
            if not refusal.repeatable:
                raise
    from tritonpipe.worker.compile.passes.control import PassRunner

    with PassRunner(request.target, task).intercepting(request.edits):
        return compile_stage(request, task)
