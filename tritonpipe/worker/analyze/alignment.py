"""The handler behind `-test-print-alignment`."""

import re

from tritonpipe.ir import AxisAnalysis, Module, user_location
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.worker.analyze.messages import PrintAlignment
from tritonpipe.worker.rpc.context import TaskContext

_DEFINITION = re.compile(r"^ *(%\S+(?:, %\S+)* = .*?)(?: \(?\{)?$", re.MULTILINE)


def print_alignment(request: PrintAlignment, task: TaskContext) -> None:
    (given,) = task.inputs
    module = Module(given.path().read_text("utf-8"))
    axes = module.analysis(AxisAnalysis)
    defining = [op for op in module.walk() if op.results]
    printed = _DEFINITION.findall(given.path("plain").read_text("utf-8"))
    for op, line in zip(defining, printed, strict=True):
        place = user_location(op) or Location("")
        task.findings += (
            Finding("alignment", "note", place, f"{line} => {axes[result]}")
            for result in op.results
        )
