"""Why an access needs a loop: how its address depends on the loop's counters."""

from typing import NamedTuple

from tritonpipe.ir.bindings import Operation
from tritonpipe.ir.hivm import LOAD, lies_in
from tritonpipe.ir.hivm_flow import BufferFlow, spread
from tritonpipe.ir.hivm_loops import Nest
from tritonpipe.ir.hivm_transfers import is_workspace, sides, verb
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import constant
from tritonpipe.ir.value_flow import Node, backward_slice

_LINEAR = {
    "affine.apply",
    "arith.addi",
    "arith.extsi",
    "arith.extui",
    "arith.index_cast",
    "arith.muli",
    "arith.subi",
    "arith.trunci",
}


class Indexing(NamedTuple):
    kind: str
    """`gather`, `scatter`, `wrap-around`, `repeated`, `reversed` or `computed`."""
    load: Operation | None
    """The load that the index comes from."""
    linear_trips: int | None
    """The length of the innermost loop, if only the outer ones need to be loops."""


def indexing(module: Module, nest: Nest) -> Indexing:
    flow = module.analysis(BufferFlow)
    counters = [flow.values[each] for each in nest.counters]
    address = flow.values[sides(nest.access)[0]]
    inside = backward_slice([address], lambda node: node.position > counters[0].position)
    steps = _depending_on(counters, inside)
    loads = module.analysis(_loaded_by)
    load = next((loads[step] for step in steps if step in loads), None)
    innermost = _depending_on(counters[-1:], inside)
    linear = len(counters) > 1 and _kind(innermost) is None
    if load is not None:
        kind = "gather" if verb(nest.access) == "load" else "scatter"
    else:
        kind = _kind(steps) or "computed"
    return Indexing(kind, load, nest.trip_counts[-1] if linear else None)


def _depending_on(counters: list[Node], nodes: list[Node]) -> list[Node]:
    """The scalars among `nodes` that change with `counters`, and the counters."""
    varying = dict.fromkeys(counters)
    for node in nodes:
        if not varying.keys().isdisjoint(node.inputs):
            varying[node] = None
    return [node for node in varying if not lies_in(node.value, "gm")]


def _kind(steps: list[Node]) -> str | None:
    """None if the address rises linearly."""
    kinds = {step.kind for step in steps if step.op.name != "scf.for"}
    if kinds & {"arith.remsi", "arith.remui"}:
        return "wrap-around"
    if kinds & {"arith.divsi", "arith.divui"}:
        return "repeated"
    if kinds - _LINEAR:
        return "computed"
    varying = set(steps)
    return "reversed" if any(_negates(step, varying) for step in steps) else None


def _negates(step: Node, varying: set[Node]) -> bool:
    if step.kind == "arith.subi":
        return step.inputs[1] in varying
    return step.kind == "arith.muli" and any((constant(x.value) or 0) < 0 for x in step.inputs)


def _loaded_by(module: Module) -> dict[Node, Operation]:
    """For each buffer or scalar that is computed from a block of loaded values, that load."""
    flow = module.analysis(BufferFlow)
    loads = {}
    for op in reversed(module.walk(LOAD, "memref.load")):
        source = op.operands[0]
        if op.name == LOAD and not is_workspace(flow.buffer(source)):
            loads[flow.buffer(op.operands[1])] = op
        elif lies_in(source, "gm") and op.parent.name == "scf.for":
            loads[flow.buffer(op.results[0])] = op
    reached = spread(loads, flow.dependents.__getitem__)
    return {node: loads[seed] for node, seed in reached.items()}
