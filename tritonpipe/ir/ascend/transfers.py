"""The loads, stores and atomics of HIVM that move data between GM and a core's own memory."""

from dataclasses import dataclass

from tritonpipe.ir.ascend.buffer_flow import BufferFlow
from tritonpipe.ir.ascend.hivm import LOAD, STORE, MemRef, memref, provenance
from tritonpipe.ir.bindings import Operation, Value
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import argument_attributes, attribute
from tritonpipe.ir.value_flow import Node
from tritonpipe.model.location import Location

_LOCK = "hivm.hir.sync_block_lock"
_CUBE_STORE = "hivm.hir.fixpipe"
_CUBE_LOAD = "hivm.hir.nd2nz"
_STORES = (STORE, _CUBE_STORE, "memref.store")


@dataclass(frozen=True, eq=False)
class Transfer:
    """One move of a block, for a load, store or atomic that the user wrote."""

    op: Operation
    verb: str
    gm: MemRef
    local: MemRef
    """In UB, or for the cube in L1 or L0C."""
    gm_views: list[Node]
    """The operand in GM, what it is a view of, and so on up to the kernel's argument."""
    local_views: list[Node]

    @property
    def pointers(self) -> Node:
        """The view that stands for the user's tensor of pointers."""
        casts = (view for view in self.gm_views if view.kind == "memref.reinterpret_cast")
        return next(casts, self.gm_views[0])

    @property
    def tile(self) -> MemRef:
        """The block in GM as the user shaped it, before a mask cut it or its axes were merged."""
        return memref(self.pointers.value)

    @property
    def site(self) -> Operation:
        """The operation that has the line of the user's load or store.

        The cube's own transfers do not: a store has the line of the dot or of its loop, and a load
        may have the line of its pointers.
        """
        if self.op.name == _CUBE_LOAD:
            return self.local_views[0].op
        return self.pointers.op if self.op.name == _CUBE_STORE else self.op


def gm_transfers(module: Module) -> list[Transfer]:
    """In program order, less those that the compiler adds between the cube and the vector cores."""
    flow = module.analysis(BufferFlow)
    found = []
    for op in module.walk(LOAD, STORE, _CUBE_LOAD, _CUBE_STORE):
        outer, inner = sides(op)
        gm, local, views = memref(outer), memref(inner), flow.views(outer)
        if gm.space == "gm" and not is_workspace(views[-1]):
            found.append(Transfer(op, verb(module, op), gm, local, views, flow.views(inner)))
    return found


def sides(op: Operation) -> tuple[Value, Value]:
    """A load's or a store's operand in GM, and then the other."""
    source, destination = op.operands[0], op.operands[1]
    return (destination, source) if op.name in _STORES else (source, destination)


def verb(module: Module, op: Operation) -> str:
    """What the user called: `load`, `store` or `atomic`."""
    if attribute(op, "atomic_kind") is not None or provenance(op) in module.analysis(_locked):
        return "atomic"
    return "store" if op.name in _STORES else "load"


def is_workspace(buffer: Node) -> bool:
    """Whether this is memory that the compiler adds for its own use."""
    # Where UB overflows, the IR stops before these have become views of an argument.
    if buffer.op.name == "memref_ext.alloc_workspace":
        return True
    is_argument = buffer.op.name == "func.func"
    return is_argument and "hacc.arg_type" in argument_attributes(buffer.op, buffer.value)


def _locked(module: Module) -> set[tuple[Location, ...]]:
    """The locations of the atomics that became a plain load and store under a lock."""
    return {provenance(op) for op in module.walk(_LOCK)}
