"""The handler behind `-test-print-alignment`. Only a worker imports it."""

from typing import TYPE_CHECKING

from tritonpipe.ir.axis_report import alignment_lines
from tritonpipe.ir.locations import user_location
from tritonpipe.ir.module import Module
from tritonpipe.model.location import Location

if TYPE_CHECKING:
    from tritonpipe.toolchains.worker.protocol import Request


def print_alignment(request: "Request") -> list[tuple[str, int, str]]:
    """Each line, after the file and line of its operation."""
    (given,) = request.inputs
    module = Module(given.files["ir"].read_text("utf-8"))
    places = [user_location(op) or Location("") for op in module.walk() for _ in op.results]
    lines = alignment_lines(module)
    return [(at.file, at.line, line) for at, line in zip(places, lines, strict=True)]
