"""Runs an `-opt` program on a command line as the user wrote it. It imports no Triton."""

from __future__ import annotations

import os
import subprocess

from tritonpipe.worker.compile.messages import ProgramOutput, RunProgram
from tritonpipe.worker.compile.mlir_driver import ONE_THREAD, QUIET_CRASHES
from tritonpipe.worker.rpc.context import TaskContext


def run_program(request: RunProgram, task: TaskContext) -> ProgramOutput:
    done = subprocess.run(
        [task.locate(request.program), str(task.inputs[0].path()), ONE_THREAD, *request.flags],
        capture_output=True,
        env=os.environ | QUIET_CRASHES,
        encoding="utf-8",
        errors="replace",
    )
    return ProgramOutput(done.returncode, done.stdout, done.stderr)
