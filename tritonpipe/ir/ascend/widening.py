"""Where the 64-bit integers in a kernel come from."""

from collections.abc import Iterator
from typing import NamedTuple

from tritonpipe.ir.ascend.addresses import index_buffers
from tritonpipe.ir.ascend.buffer_flow import BufferFlow
from tritonpipe.ir.ascend.hivm import LOAD, lies_in
from tritonpipe.ir.ascend.loops import access_loops
from tritonpipe.ir.locations import user_frames
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import element_type
from tritonpipe.ir.traversal import spread
from tritonpipe.ir.value_flow import MERGE, Node
from tritonpipe.model.location import Location

_ENTRANCES = {
    **dict.fromkeys(("arith.extsi", "arith.extui", "arith.fptosi", "hivm.hir.vcast"), "cast"),
    **dict.fromkeys((LOAD, "memref.load"), "load"),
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
    # A dict, as a set that keeps the program's order.
    wide = {
        node: None
        for node in flow.values.nodes
        if str(element_type(node.value)) == "i64" and not lies_in(node.value, "gm")
    }

    def along(edges: dict[Node, list[Node]], seeds: dict[Node, Widening]) -> dict[Node, Widening]:
        return spread(seeds, lambda node: (each for each in edges[node] if each in wide))

    entrances = dict(sorted(_entrances(flow, wide), key=lambda each: each[1]))
    pointers = {node: why for node, why in _carried_pointers(module) if node in wide}
    return along(flow.dependents, entrances) | along(flow.sources, pointers)


def _entrances(flow: BufferFlow, wide: dict[Node, None]) -> Iterator[tuple[Node, Widening]]:
    """The i64 values that are loaded, or are computed from no other i64 value."""
    for node in wide:
        op = flow.writers[node][-1] if flow.writers.get(node) else node.op
        is_first = op.name == LOAD or wide.keys().isdisjoint(flow.sources[node])
        if op.name in _ENTRANCES and is_first and (frames := user_frames(op)):
            yield node, Widening(frames[::-1], _ENTRANCES[op.name])


def _carried_pointers(module: Module) -> Iterator[tuple[Node, Widening]]:
    """An irregular tensor of pointers that a user's loop advances becomes a buffer of offsets."""
    for nest in module.analysis(access_loops):
        for buffer in index_buffers(module, nest):
            if buffer.kind == MERGE and (frames := user_frames(nest.loops[0])):
                yield buffer, Widening(frames[::-1], "pointers")
