"""The handler behind `-test-print-alignment`. Only a worker imports it."""

import re
from typing import TYPE_CHECKING

from tritonpipe.ir.axis.analysis import AxisAnalysis
from tritonpipe.ir.locations import user_location
from tritonpipe.ir.module import Module
from tritonpipe.model.location import Location

if TYPE_CHECKING:
    from tritonpipe.toolchains.worker.protocol import Request

_DEFINITION = re.compile(r"^ *(%\S+(?:, %\S+)* = .*?)(?: \(?\{)?$", re.MULTILINE)


def print_alignment(request: "Request") -> list[tuple[str, int, str]]:
    """A file, a line and a remark for each result. `plain` is the module as Triton prints it."""
    (given,) = request.inputs
    module = Module(given.files["ir"].read_text("utf-8"))
    axes = module.analysis(AxisAnalysis)
    defining = [op for op in module.walk() if op.results]
    printed = _DEFINITION.findall(request.arguments["plain"])
    remarks = []
    for op, line in zip(defining, printed, strict=True):
        place = user_location(op) or Location("")
        remarks += [(place.file, place.line, f"{line} => {axes[each]}") for each in op.results]
    return remarks
