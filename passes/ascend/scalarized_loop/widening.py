"""The line to blame for each i64 buffer or scalar in HIVM."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tritonpipe.analysis import Location
from tritonpipe.ir import (
    MERGE,
    Module,
    Node,
    Operation,
    element_type,
    i64_sources,
    spread,
    user_frames,
)
from tritonpipe.ir.ascend import BufferFlow, access_loops, lies_in

_LOAD = "hivm.hir.load"
_KINDS = {
    **dict.fromkeys(("arith.extsi", "arith.extui", "arith.fptosi", "hivm.hir.vcast"), "cast"),
    **dict.fromkeys((_LOAD, "memref.load"), "load"),
    "func.func": "argument",
}


class Widening(NamedTuple):
    """A place where integers become i64. These sort in the order of the source."""

    calls: list[Location]
    """The user's call stack, outermost first."""
    kind: str
    """`cast`, `load` or `argument`, or `pointers` for offsets that the compiler made i64."""


def widenings(module: Module) -> dict[Node, Widening]:
    """For each i64 buffer or scalar, what made it so.

    Of several, the first in the source counts: Triton adds the later casts to match it.
    """
    flow = module.analysis(BufferFlow)
    inputs = _i64_graph(flow)

    def writer(node: Node) -> Operation:
        return flow.writers[node][-1] if flow.writers.get(node) else node.op

    @cache
    def widening(source: Node) -> Widening | None:
        op = writer(source)
        frames = user_frames(op) if op.name in _KINDS else []
        return Widening(frames[::-1], _KINDS[op.name]) if frames else None

    sources = i64_sources(inputs, rank=widening, is_load=lambda node: writer(node).name == _LOAD)
    from_sources = {node: why for node, source in sources.items() if (why := widening(source))}
    pointers = {node: why for node, why in _carried_pointers(module) if node in inputs}
    return from_sources | spread(pointers, inputs.__getitem__)


def _i64_graph(flow: BufferFlow) -> dict[Node, list[Node]]:
    """The i64 scalars and on-chip buffers in program order, with the i64 inputs of each."""
    nodes = [
        node
        for node in flow.values.nodes
        if str(element_type(node.value)) == "i64" and not lies_in(node.value, "gm")
    ]
    wide = set(nodes)
    return {node: [source for source in flow.sources[node] if source in wide] for node in nodes}


def _carried_pointers(module: Module) -> Iterator[tuple[Node, Widening]]:
    """An irregular tensor of pointers that a user's loop advances becomes a buffer of offsets."""
    for nest in module.analysis(access_loops):
        for buffer in nest.index_buffers(module):
            if buffer.kind == MERGE and (frames := user_frames(nest.loops[0])):
                yield buffer, Widening(frames[::-1], "pointers")
