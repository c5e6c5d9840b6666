"""The handler behind `-test-print-alignment`."""

import re

from tritonpipe.ir import (
    AxisAnalysis,
    AxisInfo,
    Module,
    Operation,
    Value,
    ancestors,
    constant,
    user_location,
    value_type,
)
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
            Finding("alignment", "note", place, f"{line} => {_facts(axes, op, result)}")
            for result in op.results
        )


def _facts(axes: AxisAnalysis, op: Operation, value: Value) -> AxisInfo:
    """Triton knows nothing in a branch that is never taken, and prints most true bits as 1."""
    kind = value_type(value.type)
    if any(map(_is_in_dead_branch, (op, *ancestors(op)))):
        return AxisInfo.unknown(kind.shape)
    facts = axes[value]
    is_signed = kind.bits > 1 or (kind.is_tensor and op.name == "arith.constant")
    return facts._replace(constant_value=1) if facts.constant_value and not is_signed else facts


def _is_in_dead_branch(op: Operation) -> bool:
    branch = op.parent
    if branch is None or branch.name != "scf.if":
        return False
    condition = constant(branch.operands[0])
    is_in_then = any(op == other.operation for other in branch.regions[0].blocks[0].operations)
    return condition is not None and bool(condition) != is_in_then
