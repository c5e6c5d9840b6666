"""Where the 64-bit integers in a kernel come from."""

from tritonpipe.ir.hivm import lies_in
from tritonpipe.ir.hivm_flow import BufferFlow, spread
from tritonpipe.ir.locations import user_frames
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import element_type
from tritonpipe.ir.value_flow import Node
from tritonpipe.model.finding import Related

_ENTRANCES = {
    "arith.extsi": "the values become i64 here",
    "arith.extui": "the values become i64 here",
    "arith.fptosi": "the values become i64 here",
    "hivm.hir.vcast": "the values become i64 here",
    "hivm.hir.load": "the values are loaded as i64 here",
    "memref.load": "the values are loaded as i64 here",
    "func.func": "an argument is i64",
}


def i64_origins(module: Module) -> dict[Node, Related]:
    """For each i64 buffer or scalar, the cast, load or argument that made it so.

    Of several, the first in the source counts: Triton adds the later casts to match it.
    """
    flow = module.analysis(BufferFlow)
    wide = {
        node
        for node in flow.values.nodes
        if str(element_type(node.value)) == "i64" and not lies_in(node.value, "gm")
    }
    entrances = []
    for node in wide:
        op = flow.writers[node][-1] if flow.writers.get(node) else node.op
        from_gm = op.name == "hivm.hir.load" or wide.isdisjoint(flow.sources[node])
        if op.name in _ENTRANCES and from_gm and (frames := user_frames(op)):
            entrances.append((frames[::-1], node.position, node, _ENTRANCES[op.name]))
    origins = {node: Related(frames[-1], text) for frames, _, node, text in sorted(entrances)}
    reached = spread(origins, lambda node: wide.intersection(flow.dependents[node]))
    return {node: origins[seed] for node, seed in reached.items()}
