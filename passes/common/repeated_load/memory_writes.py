"""Whether memory may change between two loads of ttir."""

from bisect import bisect
from collections import defaultdict

from tritonpipe.ir import (
    LOOPS,
    Module,
    Node,
    Operation,
    Value,
    ValueFlow,
    ancestors,
    attribute,
    connected,
)

# After one of these, any memory may have changed: through another program, or untracked code.
_FENCES = (
    *("tt.atomic_rmw", "tt.atomic_cas", "gpu.barrier", "ttg.barrier", "ttg.local_barrier"),
    *("tt.call", "tt.descriptor_store", "tt.descriptor_reduce", "tt.descriptor_scatter"),
)


class MemoryWrites:
    """Where in the program each argument's memory is written."""

    def __init__(self, module: Module) -> None:
        self._flow = module.analysis(ValueFlow)
        groups = connected(node for node in self._flow.nodes if node.type.is_pointer)
        self._bases = {node: group[0] for group in filter(_is_traced, groups) for node in group}
        self._positions: dict[Operation, int] = {}
        self._ends: dict[Operation, int] = {}
        """The last position in each loop."""
        self._writes: dict[Node | None, list[int]] = defaultdict(list)
        """Positions, by the argument written through. Those under None may write anywhere."""
        for position, op in enumerate(module.walk()):
            self._positions[op] = position
            if op.name == "scf.yield":
                self._ends[op.parent] = position
            elif op.name == "tt.store":
                self._writes[self._base(op.operands[0])].append(position)
            elif _is_fence(op):
                self._writes[None].append(position)

    def may_change(self, earlier: Operation, load: Operation) -> bool:
        """Whether what `load` reads may have been written since `earlier`.

        A write that follows `load` in a loop counts, since it precedes the next trip's load.
        """
        start = self._positions[earlier]
        loops = (op for op in ancestors(load) if op.name in LOOPS and self._positions[op] > start)
        end = max([self._positions[load], *(self._ends[loop] for loop in loops)])
        base = self._base(load.operands[0])
        writes = [self._writes[base], self._writes[None]] if base else self._writes.values()
        return any(bisect(positions, start) < bisect(positions, end) for positions in writes)

    def _base(self, pointer: Value) -> Node | None:
        """None for a pointer that may lead anywhere."""
        return self._bases.get(self._flow[pointer])


def is_volatile(load: Operation) -> bool:
    return str(attribute(load, "isVolatile")) == "true"


def _is_fence(op: Operation) -> bool:
    has_effects = str(attribute(op, "pure")) == "false"
    return op.name in _FENCES or has_effects or (op.name == "tt.load" and is_volatile(op))


def _is_traced(pointers: list[Node]) -> bool:
    """Whether they come from the kernel's arguments, and none from an integer."""
    return pointers[0].is_argument and all(node.kind != "tt.int_to_ptr" for node in pointers)
