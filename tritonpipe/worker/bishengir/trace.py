"""The passes of bishengir-compile, read from the IR that it dumps around each."""

from __future__ import annotations

import json
from pathlib import Path

from tritonpipe.worker.bishengir.messages import Programs, TraceHivm
from tritonpipe.worker.bishengir.tools import hiding_hivmc
from tritonpipe.worker.compile.messages import PassTrace
from tritonpipe.worker.compile.mlir_driver import GENERIC, LOCATIONS
from tritonpipe.worker.compile.passes import programs
from tritonpipe.worker.compile.passes.steps import Step, as_trace
from tritonpipe.worker.rpc.context import Refusal, TaskContext


def trace_hivm(request: TraceHivm, task: TaskContext) -> PassTrace:
    flags = [GENERIC] if request.generic else []
    if steps := dumped_steps(request.programs, task, task.inputs[0].path("command"), *flags):
        return as_trace(steps)
    raise Refusal("this bishengir-compile prints no IR between passes", help="use 1.1.0 or later")


def dumped_steps(build: Programs, task: TaskContext, command_file: Path, *flags: str) -> list[Step]:
    """Repeats the command that the hivm stage published."""
    command = json.loads(command_file.read_bytes())
    source = Path("traced.ttadapter.mlir")
    source.write_text(command["input"], "utf-8")
    own = [flag for flag in command["flags"] if "print" not in flag]
    # Outside tuning mode, this one starts again when it finds no hivmc.
    once = ["--enable-tuning-mode"] if build.computes_in_registers else []
    # Printing takes ten times as long as compiling, and most of these passes change nothing.
    printing = [LOCATIONS, "--mlir-print-ir-after-change", *flags]
    whole = [task.locate(build.compiler), str(source), *own, *once, *printing, "-o", "traced"]
    return programs.dumped_steps(whole, env=hiding_hivmc())
