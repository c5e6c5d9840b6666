"""Which of a kernel's block sizes can change, because the grid or a loop steps by them.

Any other has to cover its whole axis, as a row's block does in a softmax. This reads the frontend's
IR or ttir, and serves only to choose advice.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.ir.bindings import Operation
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import attribute, constant, shape
from tritonpipe.ir.traversal import backward_slice
from tritonpipe.ir.value_flow import INDUCTION, MERGE, Node, ValueFlow

_LOADS = ("tt.load", "tt.descriptor_load", "tt.atomic_rmw", "tt.atomic_cas")
_STORES = ("tt.store", "tt.descriptor_store")
_ADVANCES = ("arith.addi", "tt.addptr", "tt.advance")


@dataclass(frozen=True)
class Block:
    """The axes of this length in the blocks that a kernel loads and stores."""

    length: int
    elements: int
    """Of the largest such block."""
    is_free: bool
    """Whether another length computes the same, given a grid or a loop to match."""
    grid_axes: frozenset[int]
    """Those whose program id is multiplied by it."""
    is_masked: bool
    """Whether every access to it can stop short of the block's end."""


def blocks(module: Module) -> list[Block]:
    """Those of the largest tensors first. Get it with `module.analysis(blocks)`."""
    flow = module.analysis(ValueFlow)
    uses: dict[int, list[tuple[Operation, int, list[int | None], int]]] = defaultdict(list)
    for op in module.walk(*_LOADS, *_STORES):
        data = flow[op.results[0] if op.name in _LOADS else op.operands[1]].type
        address, *others = map(flow.__getitem__, op.operands)
        indices = [node for node in others if "descriptor" in op.name and not node.type.is_tensor]
        roots = [address, *indices]
        sources = _address_sources(roots, module)
        for length, count in Counter(data.shape).items():
            if length and length > 1:
                uses[length].append((op, data.elements, list(_steps(sources, length)), count))
    combined = {
        shape(op.operands[0])[op.attributes["axis"].value]
        for op in module.walk("tt.reduce", "tt.scan", "tt.gather")
    }
    found = []
    for length, accesses in uses.items():
        steps = {step for _, _, own, _ in accesses for step in own}
        is_stepped = all(len(own) >= count for _, _, own, count in accesses)
        found.append(
            Block(
                length,
                elements=max(elements for _, elements, _, _ in accesses),
                is_free=is_stepped and (length not in combined or None in steps),
                grid_axes=frozenset(axis for axis in steps if axis is not None),
                is_masked=all(_is_masked(op) for op, *_ in accesses),
            )
        )
    return sorted(found, key=lambda block: (-block.elements, -block.length))


def _address_sources(roots: list[Node], module: Module) -> list[Node]:
    """Into the functions that it calls, but not behind a loaded block of indices."""
    sources = backward_slice(roots, lambda node: not (node.is_loaded and node.type.is_tensor))
    callees = {node.op.attributes["callee"].value for node in sources if node.kind == "tt.call"}
    flow = module.analysis(ValueFlow)
    returned = {
        flow[value]
        for op in (module.walk("tt.return") if callees else ())
        if op.parent.attributes["sym_name"].value in callees
        for value in op.operands
    }
    unseen = returned - set(sources)
    return _address_sources([*roots, *unseen], module) if unseen else sources


def _steps(sources: list[Node], length: int) -> Iterator[int | None]:
    """What moves an address by `length`: the axis of a program id, or None for a loop."""
    for node in sources:
        if node.kind == INDUCTION:
            step = node.inputs[1]
            if length in map(_number, backward_slice([step])):
                yield None
        elif node.kind == "arith.muli" and length in map(_number, node.inputs):
            behind = backward_slice(node.inputs, lambda source: not source.is_loaded)
            # A range times a constant is a tile's rows times their pitch.
            if all(source.kind != "tt.make_range" for source in behind):
                yield from _moved_by(node, behind, sources)
        elif length in map(_number, _increments(node)):
            yield None


def _increments(node: Node) -> list[Node]:
    """What it adds, if it moves a pointer or an offset that a loop carries."""
    advances = node.kind in _ADVANCES and node.inputs[0].kind == MERGE
    return [operand.origin for operand in node.inputs[1:]] if advances else []


def _moved_by(product: Node, behind: list[Node], sources: list[Node]) -> Iterator[int | None]:
    ids = [source for source in behind if source.kind == "tt.get_program_id"]
    advances_pointer = any(product in _increments(node) for node in sources)
    if advances_pointer or any(source.kind == INDUCTION for source in behind):
        yield None
    elif ids:
        yield ids[0].op.attributes["axis"].value


def _number(node: Node) -> int | float | None:
    return constant(node.origin.value)


def _is_masked(op: Operation) -> bool:
    if "descriptor" in op.name or len(attribute(op, "boundaryCheck") or ()):
        return True
    return len(op.operands) > (1 if op.name == "tt.load" else 2)
