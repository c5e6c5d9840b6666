"""Accesses that serve only the ragged edge of a tensor whose whole blocks go another way."""

from collections import defaultdict
from collections.abc import Hashable

from tritonpipe.ir import (
    AxisAnalysis,
    Module,
    Node,
    Operation,
    ValueFlow,
    ancestors,
    constant,
    solve,
    user_location,
)
from tritonpipe.ir.gpu import Access, global_accesses


def ragged_edges(module: Module) -> set[Access]:
    """The accesses that only their masks keep narrow, and that have a wide twin.

    A twin is another call that does the same to the same tensor, in a branch or a loop of its own.
    """
    facts = module.analysis(AxisAnalysis).facts
    tensors = _tensors(module)
    alike: dict[Hashable, list[Access]] = defaultdict(list)
    for access in module.analysis(global_accesses):
        tensor = tensors.get(access.base or access.address)
        alike[access.verb, access.address.type.shape, tensor].append(access)
    edges = set()
    for group in alike.values():
        wide = {
            access.op.block: access
            for access in group
            if access.provable_width(facts) == access.limit
        }
        edges |= {
            access
            for access in group
            if access.provable_width(facts) < access.provable_width(facts, masked=False)
            and any(_takes_over(access.op, twin.op) for twin in wide.values())
        }
    return edges


def _takes_over(narrow: Operation, twin: Operation) -> bool:
    """Whether `narrow` does the part of the tensor that `twin` leaves.

    In a loop of its own that starts from a constant, it is a second pass over the tensor instead.
    """
    around = [op for op in (narrow, *ancestors(narrow)) if op.parent]
    own = set(around) - set(ancestors(twin))
    return (
        user_location(twin) != user_location(narrow)
        and all(op.block != twin.block for op in around)
        and all(constant(op.operands[0]) is None for op in own if op.name == "scf.for")
    )


def _tensors(module: Module) -> dict[Node, frozenset[Node]]:
    """The arguments that each pointer may point into."""

    def transfer(node: Node, inputs: list[frozenset[Node]]) -> frozenset[Node]:
        return frozenset().union(*inputs) or frozenset([node] if node.type.is_pointer else [])

    nodes = module.analysis(ValueFlow).nodes
    return solve(nodes, transfer, frozenset.union, lambda node: node.type.is_pointer)
