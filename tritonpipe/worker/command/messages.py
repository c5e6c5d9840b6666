"""The request to run a command."""

from __future__ import annotations

from dataclasses import field

from tritonpipe.model.message import message
from tritonpipe.worker.rpc.messages import Request, shown_as


@message
class RunCommand(Request[None]):
    """Its output is the file `{output}` if the command names it, and otherwise what it prints."""

    handler = "tritonpipe.worker.command.handler:run_command"
    code = ("worker/command",)

    command: tuple[str, ...] = field(metadata=shown_as("the command"))
    folder: str = field(metadata=shown_as("the command"))
    input_names: tuple[str, ...] = field(metadata=shown_as("the command"))
    produces: str = field(metadata=shown_as("the command"))
    target: str = field(metadata=shown_as("the target"))
    file_digests: dict[str, str]
    """Of its program, and of the files that its arguments name."""
