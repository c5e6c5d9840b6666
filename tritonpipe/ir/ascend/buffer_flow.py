"""How data moves through HIVM, where operations write into buffers and return nothing."""

from collections import defaultdict
from collections.abc import Iterable

from tritonpipe.ir.ascend.hivm import effects, lies_in
from tritonpipe.ir.bindings import Operation, Value
from tritonpipe.ir.module import Module
from tritonpipe.ir.value_flow import MERGE, Node, ValueFlow

_VIEWS = {
    "hivm.hir.bitcast",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.extract_strided_metadata",
    "memref.memory_space_cast",
    "memref.reinterpret_cast",
    "memref.subview",
    "memref.view",
    "memref_ext.alloc_workspace",
}


class BufferFlow:
    """A graph of buffers and scalars, in which a view stands for its buffer.

    Get it with `module.analysis(BufferFlow)`.
    """

    def __init__(self, module: Module) -> None:
        self.values = module.analysis(ValueFlow)
        self.writers: dict[Node, list[Operation]] = defaultdict(list)
        self.sources: dict[Node, list[Node]] = defaultdict(list)
        """What each buffer or scalar is computed from."""
        self.dependents: dict[Node, list[Node]] = defaultdict(list)
        self._buffers: dict[Node, Node] = {}
        for node in self.values.nodes:
            viewed = node.inputs[0] if node.kind in _VIEWS else node
            self._buffers[node] = self._buffers.get(viewed, viewed)
        for node in self.values.nodes:
            if node.kind not in _VIEWS and node.kind != "hivm.hir.pointer_cast":
                self._connect((self._buffers[source] for source in node.inputs), node)
        for op in module.walk():
            read, written = effects(op)
            # Nothing is followed through GM, where one argument stands for many blocks.
            for buffer in (self.buffer(target) for target in written if not lies_in(target, "gm")):
                self.writers[buffer].append(op)
                self._connect(map(self.buffer, read), buffer)

    def buffer(self, value: Value) -> Node:
        """The allocation or the argument that `value` is a view of. Any other value is its own."""
        return self._buffers[self.values[value]]

    def views(self, value: Value) -> list[Node]:
        """`value`, what it is a view of, and so on up to an allocation or an argument.

        Of the memrefs that a loop or a branch picks from, which share a layout, it takes the first.
        """
        chain = [self.values[value]]
        while chain[-1].inputs and (chain[-1].kind in _VIEWS or chain[-1].kind == MERGE):
            chain.append(chain[-1].inputs[0])
        return chain

    def _connect(self, sources: Iterable[Node], node: Node) -> None:
        for source in sources:
            self.sources[node].append(source)
            self.dependents[source].append(node)
