"""The loops that Ascend's compilers make. Their counters are `index`; a user's are i32 or i64."""

from dataclasses import dataclass
from math import prod

from tritonpipe.ir.ascend.buffer_flow import BufferFlow
from tritonpipe.ir.ascend.hivm import LOAD, STORE, MemRef, lies_in, memref
from tritonpipe.ir.ascend.transfers import sides, verb
from tritonpipe.ir.bindings import Operation, Value
from tritonpipe.ir.loops import trip_count
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import ancestors, attribute
from tritonpipe.ir.traversal import backward_slice
from tritonpipe.ir.value_flow import Node, ValueFlow
from tritonpipe.ir.wording import dimensions

_ACCESS_MARK = "ExtractedLoadOrStore"
_PIPELINING_MARK = "multibuffer_unroll_factor"


@dataclass(frozen=True)
class Trips:
    """How often the body of some nested loops runs."""

    counts: list[int | None]
    """Outermost first. None for a count that is known only at run time."""

    @property
    def total(self) -> int | None:
        return None if None in self.counts else self.least

    @property
    def least(self) -> int:
        """A count that is unknown counts as 1."""
        return prod(count or 1 for count in self.counts)

    def __str__(self) -> str:
        if self.total is None:
            return "a loop whose length is known only at run time"
        return f"a loop of {dimensions(*self.counts)} trips"


@dataclass(frozen=True)
class Nest:
    """The compiler's loops around one access to memory."""

    access: Operation
    loops: list[Operation]
    """Outermost first."""

    @property
    def counters(self) -> list[Value]:
        return [counter(loop) for loop in self.loops]

    @property
    def trips(self) -> Trips:
        return Trips([trip_count(loop) for loop in self.loops])

    @property
    def piece(self) -> MemRef:
        """What one trip moves, for an access to GM."""
        return memref(sides(self.access)[0])

    def verb(self, module: Module) -> str:
        """What the user called: `load`, `store` or `atomic`."""
        return verb(module, self.access)

    def address_steps(self, module: Module, outermost: int = 0) -> list[Node]:
        """The scalars behind the address in GM that change in the loops from `outermost` in."""
        flow = module.analysis(ValueFlow)
        counters = [flow[index] for index in self.counters[outermost:]]
        address = flow[sides(self.access)[0]]
        inside_loops = backward_slice([address], lambda node: node.position > counters[0].position)
        varying = dict.fromkeys(counters)
        for node in inside_loops:
            if not varying.keys().isdisjoint(node.inputs):
                varying[node] = None
        return [node for node in varying if not lies_in(node.value, "gm")]

    def index_buffers(self, module: Module) -> list[Node]:
        """The buffers from which the loops read their addresses."""
        flow, steps = module.analysis(BufferFlow), self.address_steps(module)
        return [flow.buffer(step.op.operands[0]) for step in steps if step.kind == "memref.load"]


def counter(loop: Operation) -> Value:
    return loop.regions[0].blocks[0].arguments[0]


def access_loops(module: Module) -> list[Nest]:
    """The loops in which a load, store or atomic reaches GM piece by piece, with that access."""
    nests = {}
    for op in module.walk("memref.load", "memref.store", LOAD, STORE, "hivm.hir.nd2nz"):
        loops = [loop for loop in _made_loops(op) if attribute(loop, _ACCESS_MARK) is not None]
        if loops and any(lies_in(operand, "gm") for operand in op.operands):
            # Earlier accesses in a loop fetch the index, or the old value of an atomic.
            nests[counter(loops[0])] = Nest(op, loops)
    return list(nests.values())


def element_loops(module: Module) -> list[Nest]:
    """The loops that walk through UB an element at a time, each with the access that runs most."""
    accessing = {nest.counters[0] for nest in module.analysis(access_loops)}
    nests: dict[Value, Nest] = {}
    for op in module.walk("memref.load", "memref.store"):
        nest = Nest(op, _made_loops(op))
        counters, operands = nest.counters, list(op.operands)
        walks = any(index in operands for index in counters)
        if walks and accessing.isdisjoint(counters):
            known = nests.get(counters[0], nest)
            nests[counters[0]] = max(known, nest, key=lambda candidate: candidate.trips.least)
    return list(nests.values())


def _made_loops(op: Operation) -> list[Operation]:
    """The compiler's loops around `op`, outermost first, as far out as the first of the user's.

    Pipelining makes a user's loop count in `index` too, but leaves a mark on it.
    """
    loops = []
    for loop in (outer for outer in ancestors(op) if outer.name == "scf.for"):
        if str(counter(loop).type) != "index" or attribute(loop, _PIPELINING_MARK) is not None:
            break
        loops.append(loop)
    return loops[::-1]
