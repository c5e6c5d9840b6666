"""Passes in `-opt` programs, as `registry` has those in Triton's library."""

from __future__ import annotations

import os
import re
import subprocess
import time
from collections.abc import Sequence

from tritonpipe.model.target import Target
from tritonpipe.worker.compile.messages import PassInfo
from tritonpipe.worker.compile.mlir_driver import ONE_THREAD, QUIET_CRASHES
from tritonpipe.worker.compile.passes.blame import blame
from tritonpipe.worker.compile.passes.spelling import Call
from tritonpipe.worker.compile.passes.steps import Step, read_dumps
from tritonpipe.worker.diagnostics import tool_refusal
from tritonpipe.worker.rpc.context import TaskContext

_DUMPING = (
    "--mlir-print-ir-before-all",
    "--mlir-print-ir-after-all",
    "--mlir-print-ir-module-scope",
    ONE_THREAD,
)
_LISTED = re.compile(r"^ {6}( {2})?--([\w-]+)(?:=<(.*?)>)? +- +(.*)", re.MULTILINE)
_KINDS = {"": "bool", "int": "int", "uint": "int"}


def catalogue(program: str) -> dict[str, PassInfo]:
    """Each pass in the program's help."""
    listing = subprocess.check_output([program, "--help"], encoding="utf-8", errors="replace")
    passes: dict[str, PassInfo] = {}
    options: dict[str, str] = {}
    for is_option, name, value, summary in _LISTED.findall(listing):
        if is_option:
            options[name] = _KINDS.get(value, "str")
        else:
            options = {}
            passes[name] = PassInfo(options, summary=summary.strip())
    return passes


def run(target: Target, task: TaskContext, command: Sequence[str], calls: Sequence[Call]) -> str:
    """What the program prints. If it fails, it runs again with dumps, to find the pass."""
    whole = [*command, *(call.flag for call in calls)]
    try:
        done = subprocess.run(
            whole, capture_output=True, check=True, env=os.environ | QUIET_CRASHES
        )
    except subprocess.CalledProcessError as error:
        refusal = tool_refusal(error)
        if calls and refusal.repeatable and (steps := dumped_steps(whole, calls=calls)):
            blame(target, task, steps[-1], refusal)
        raise refusal from None
    os.write(2, done.stderr)
    return done.stdout.decode("utf-8", "replace")


def dumped_steps(
    command: Sequence[str], env: dict[str, str] | None = None, calls: Sequence[Call] = ()
) -> list[Step]:
    """Every pass that the command runs. `calls` has their options, which dumps leave out."""
    with subprocess.Popen(
        [*command, *_DUMPING],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | QUIET_CRASHES | (env or {}),
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stderr is not None
        steps = read_dumps([(time.perf_counter(), line) for line in process.stderr])
    if steps and process.returncode < 0:
        steps[-1].after = None
    with_options = {call.name: call for call in calls}
    for step in steps:
        step.call = with_options.get(step.call.name, step.call)
    return steps
