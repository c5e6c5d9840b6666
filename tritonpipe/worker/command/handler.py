"""Runs a command on a stage's inputs."""

from __future__ import annotations

import re
import subprocess

from tritonpipe.worker.command.messages import RunCommand
from tritonpipe.worker.diagnostics import tool_refusal
from tritonpipe.worker.rpc.context import Refusal, TaskContext


def run_command(request: RunCommand, task: TaskContext) -> None:
    template = request.command
    output = task.folder / f"output.{request.produces}"
    paths = {
        f"input:{name}": given.path("text" if "text" in given.files else "ir")
        for name, given in zip(request.input_names, task.inputs)
    }
    values = {
        **paths,
        "input": next(iter(paths.values())),
        "output": output,
        "target": request.target,
    }
    command = [
        re.sub(r"\{([\w:.-]+)\}", lambda name: str(values.get(name[1], name[0])), argument)
        for argument in template
    ]
    try:
        done = subprocess.run(command, capture_output=True, check=True, cwd=request.folder)
    except subprocess.CalledProcessError as error:
        refusal = tool_refusal(error)
        # Unlike a compiler, a command may fail over something that its key does not cover.
        refusal.repeatable = False
        raise refusal from None
    if not any("{output}" in argument for argument in template):
        output.write_bytes(done.stdout)
    if not output.is_file():
        raise Refusal(f"{template[0]} wrote nothing to {{output}}", repeatable=False)
    task.publish("ir", output.suffix, output.read_bytes())
