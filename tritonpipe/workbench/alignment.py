"""The handler behind `-test-print-alignment`. Only a worker imports it."""

from typing import TYPE_CHECKING

from tritonpipe.ir.axis_report import alignment_lines
from tritonpipe.ir.module import Module

if TYPE_CHECKING:
    from tritonpipe.toolchains.worker.protocol import Request


def print_alignment(request: "Request") -> list[str]:
    (given,) = request.inputs
    return alignment_lines(Module(given.files["ir"].read_text("utf-8")))
