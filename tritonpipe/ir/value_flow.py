"""Where each value comes from, through loops, branches and calls, and a solver over that graph."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from heapq import heappop, heappush
from itertools import accumulate, pairwise
from typing import TypeVar

from tritonpipe.ir.bindings import Block, Operation, Value
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import attribute
from tritonpipe.ir.value_types import ValueType, value_type

T = TypeVar("T")

PARAMETER = "parameter"
"""The kind of a function's argument. Its inputs are what the calls pass, if there are any."""
INDUCTION = "induction"
"""The kind of a loop's counter. Its inputs are the start and the step."""
MERGE = "merge"
"""The kind of a value that control flow picks from its inputs."""

_MERGING = {"scf.for", "scf.if", "scf.while", "scf.execute_region", "ttg.warp_specialize"}
_PARTITIONS = "ttg.warp_specialize.partitions"


@dataclass(eq=False, slots=True)
class Node:
    """A value, in plain Python so that solving never crosses into the bindings."""

    value: Value
    kind: str
    """The name of the operation that computes it, or one of the three kinds above."""
    op: Operation
    """That operation, or for a block's argument the one that holds the block."""
    type: ValueType
    position: int
    """In program order."""
    inputs: list["Node"] = field(default_factory=list)


class ValueFlow:
    """A module's values as a graph. Get it with `module.analysis(ValueFlow)`."""

    def __init__(self, module: Module) -> None:
        self._nodes: dict[Value, Node] = {}
        self._type = cache(value_type)
        self._edges: list[tuple[Iterable[Value], Iterable[Value]]] = []
        self._functions = {
            op.attributes["sym_name"].value: op.regions[0].blocks[0]
            for op in module.walk("tt.func")
            if len(op.regions[0].blocks)
        }
        for op in module.walk():
            self._add(op)
        for sources, targets in self._edges:
            for source, target in zip(sources, targets, strict=False):
                self[target].inputs.append(self[source])
        self.nodes = list(self._nodes.values())

    def __getitem__(self, value: Value) -> Node:
        return self._nodes[value]

    def _add(self, op: Operation) -> None:
        name = op.name
        for region in op.regions:
            for index, block in enumerate(region.blocks):
                for argument in block.arguments:
                    self._new(argument, PARAMETER if name == "tt.func" and not index else MERGE, op)
        for result in op.results:
            self._new(result, MERGE if name in _MERGING else name, op)
            if name not in _MERGING:
                self._edges.append((op.operands, [result] * len(op.operands)))
        if name.startswith(("scf.", "cf.", "ttg.warp_")) or name == "tt.call":
            self._edges += self._forwarded(op, list(op.operands))

    def _new(self, value: Value, kind: str, op: Operation) -> None:
        self._nodes[value] = Node(value, kind, op, self._type(value.type), len(self._nodes))

    def _forwarded(
        self, op: Operation, operands: list[Value]
    ) -> list[tuple[Iterable[Value], Iterable[Value]]]:
        """The values that a control-flow operation hands on, paired with those that they become."""
        parent = op.parent
        match op.name, parent.name:
            case "scf.for", _:
                counter, *carried = _arguments(op, 0)
                self[counter].kind = INDUCTION
                start, _, step, *initial = operands
                return [([start, step], [counter] * 2), (initial, carried), (initial, op.results)]
            case "scf.yield", "scf.for":
                return [(operands, _arguments(parent, 0)[1:]), (operands, parent.results)]
            case "scf.while", _:
                return [(operands, _arguments(op, 0))]
            case "scf.condition", _:
                return [(operands[1:], _arguments(parent, 1)), (operands[1:], parent.results)]
            case "scf.yield", "scf.while":
                return [(operands, _arguments(parent, 0))]
            case "scf.yield" | "ttg.warp_yield", _:
                return [(operands, parent.results)]
            case "cf.br" | "cf.cond_br", _:
                groups = operand_groups(op)[1:] or [operands]
                return list(zip(groups, (each.arguments for each in op.successors), strict=True))
            case "tt.call", _ if op.attributes["callee"].value in self._functions:
                callee: Block = self._functions[op.attributes["callee"].value]
                return [(operands, callee.arguments)]
            case name, _ if name == _PARTITIONS:
                # Older versions of Triton list the captures on the parent.
                captures = operands or list(parent.operands)
                return [(captures, _arguments(op, index)) for index in range(len(op.regions))]
        return []


def operand_groups(op: Operation) -> list[list[Value]]:
    """The operands of an operation that has optional ones, in the groups that it declares."""
    operands = list(op.operands)
    ends = accumulate(attribute(op, "operandSegmentSizes") or (), initial=0)
    return [operands[start:end] for start, end in pairwise(ends)]


def backward_slice(
    roots: Iterable[Node], follows: Callable[[Node], bool] = lambda node: True
) -> list[Node]:
    """`roots` and all that they are computed from, in program order.

    A node that `follows` rejects is included, but not what lies behind it.
    """
    pending = list(roots)
    seen = set(pending)
    while pending:
        if follows(node := pending.pop()):
            pending += (new := set(node.inputs) - seen)
            seen |= new
    return sorted(seen, key=lambda node: node.position)


def solve(
    nodes: Sequence[Node],
    transfer: Callable[[Node, list[T]], T],
    join: Callable[[T, T], T],
    needs_inputs: Callable[[Node], bool],
) -> dict[Node, T]:
    """The fixed point of a forward analysis, starting from the best case around each loop.

    `transfer` gets a fact for each input of a node that `needs_inputs`, and for a merge those that
    are known so far. Time is linear, provided that `join` can weaken a fact only a few times.
    """
    inputs = {node: node.inputs if needs_inputs(node) else [] for node in nodes}
    dependents = defaultdict(list)
    for index, node in enumerate(nodes):
        for source in inputs[node]:
            dependents[source].append(index)
    facts: dict[Node, T] = {}
    queue = list(range(len(nodes)))
    queued = set(queue)
    while queue:
        queued.remove(index := heappop(queue))
        node = nodes[index]
        known = [facts[source] for source in inputs[node] if source in facts]
        if len(known) < len(inputs[node]) and not (known and node.kind in (MERGE, PARAMETER)):
            continue
        fact = transfer(node, known)
        if node in facts and (fact := join(facts[node], fact)) == facts[node]:
            continue
        facts[node] = fact
        for dependent in dependents[node]:
            if dependent not in queued:
                queued.add(dependent)
                heappush(queue, dependent)
    return facts


def _arguments(op: Operation, region: int) -> list[Value]:
    return list(op.regions[region].blocks[0].arguments)
