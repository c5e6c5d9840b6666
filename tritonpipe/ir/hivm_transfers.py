"""The loads and stores that move a block between GM and UB."""

from dataclasses import dataclass

from tritonpipe.ir.bindings import Operation, Value
from tritonpipe.ir.hivm import LOAD, STORE, MemRef, memref
from tritonpipe.ir.hivm_flow import BufferFlow
from tritonpipe.ir.hivm_loops import access_loops
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import ancestors, attribute
from tritonpipe.ir.value_flow import PARAMETER, Node


@dataclass(frozen=True)
class Transfer:
    """A load, store or atomic that the user wrote and that is done as one block."""

    op: Operation
    gm: MemRef
    ub: MemRef
    gm_views: list[Node]
    """The operand in GM, what it is a view of, and so on up to the kernel's argument."""
    ub_views: list[Node]

    @property
    def tile(self) -> MemRef:
        """The block in GM as the user shaped it, before a mask cut it or its axes were merged."""
        casts = (view for view in self.gm_views if view.kind == "memref.reinterpret_cast")
        return next(filter(None, (memref(view.value) for view in casts)), self.gm)


def transfers(module: Module) -> list[Transfer]:
    """In program order. Those between the cube and vector cores are the compiler's, and left out."""
    flow = module.analysis(BufferFlow)
    piecewise = {nest.loops[0] for nest in module.analysis(access_loops)}
    found = []
    for op in module.walk(LOAD, STORE):
        outer, inner = sides(op)
        gm, ub = memref(outer), memref(inner)
        if not (gm and ub and (gm.space, ub.space) == ("gm", "ub")):
            continue
        if piecewise.isdisjoint(ancestors(op)) and not is_workspace(flow.buffer(outer)):
            found.append(Transfer(op, gm, ub, flow.views(outer), flow.views(inner)))
    return found


def sides(op: Operation) -> tuple[Value, Value]:
    """A load's or a store's operand in GM, and then the other."""
    source, destination = op.operands[0], op.operands[1]
    return (destination, source) if op.name in (STORE, "memref.store") else (source, destination)


def verb(op: Operation) -> str:
    """What the user called: `load`, `store` or `atomic`."""
    if attribute(op, "atomic_kind") is not None:
        return "atomic"
    return "store" if op.name in (STORE, "memref.store") else "load"


def is_workspace(buffer: Node) -> bool:
    """Whether this is one of the arguments that the compiler adds for its own use."""
    if buffer.kind != PARAMETER and buffer.op.name != "func.func":
        return False
    by_argument = attribute(buffer.op, "arg_attrs")
    return bool(by_argument) and "hacc.arg_type" in by_argument[buffer.value.arg_number]
