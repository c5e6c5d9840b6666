"""A stage that is an external command."""

from __future__ import annotations

import re
import subprocess

from .diagnostics import tool_refusal
from .protocol import Refusal, Request


def run_command(request: Request) -> None:
    """Its output is the file `{output}` if the command names it, and otherwise what it prints."""
    template: list[str] = request.arguments["command"]
    output = request.folder / f"output.{request.arguments['produces']}"
    paths = {
        f"input:{each.stage}": each.files.get("text", each.files["ir"]) for each in request.inputs
    }
    values = {
        **paths,
        "input": next(iter(paths.values())),
        "output": output,
        "target": request.arguments["target_name"],
    }
    command = [
        re.sub(r"\{([\w:.-]+)\}", lambda name: str(values.get(name[1], name[0])), argument)
        for argument in template
    ]
    try:
        done = subprocess.run(
            command, capture_output=True, check=True, cwd=request.arguments["cwd"]
        )
    except subprocess.CalledProcessError as error:
        refusal = tool_refusal(error)
        # Unlike a compiler, a command may fail over something that its key does not cover.
        refusal.repeatable = False
        raise refusal from None
    if not any("{output}" in argument for argument in template):
        output.write_bytes(done.stdout)
    if not output.is_file():
        raise Refusal(f"{template[0]} wrote nothing to {{output}}", repeatable=False)
    request.publish("ir", output.suffix, output.read_bytes())
