"""Where each value comes from, through loops, branches and calls."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from tritonpipe.ir.bindings import Block, Operation, Value
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import operand_groups
from tritonpipe.ir.value_types import ValueType, value_type

PARAMETER = "parameter"
"""The kind of a function's argument. Its inputs are what the calls pass, if there are any."""
INDUCTION = "induction"
"""The kind of a loop's counter. Its inputs are the start and the step."""
MERGE = "merge"
"""The kind of a value that control flow picks from its inputs."""

_Edges = tuple[Iterable[Value], Iterable[Value]]
"""Some values, and those that they flow into, position by position."""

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
        # Connected last, since a loop or a call refers to values that come after it.
        self._edges: list[_Edges] = []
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
                kind = PARAMETER if name == "tt.func" and index == 0 else MERGE
                for argument in block.arguments:
                    self._new(argument, kind, op)
        for result in op.results:
            self._new(result, MERGE if name in _MERGING else name, op)
            if name not in _MERGING:
                self._edges.append((op.operands, [result] * len(op.operands)))
        if name.startswith(("scf.", "cf.", "ttg.warp_")) or name == "tt.call":
            self._edges += self._forwarded(op, list(op.operands))

    def _new(self, value: Value, kind: str, op: Operation) -> None:
        self._nodes[value] = Node(value, kind, op, self._type(value.type), len(self._nodes))

    def _forwarded(self, op: Operation, operands: list[Value]) -> list[_Edges]:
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
                # A conditional branch has the condition, then a group for each successor.
                groups = operand_groups(op)[1:] or [operands]
                return list(zip(groups, (block.arguments for block in op.successors), strict=True))
            case "tt.call", _ if op.attributes["callee"].value in self._functions:
                callee: Block = self._functions[op.attributes["callee"].value]
                return [(operands, callee.arguments)]
            case name, _ if name == _PARTITIONS:
                # Older versions of Triton list the captures on the parent.
                captures = operands or list(parent.operands)
                return [(captures, _arguments(op, index)) for index in range(len(op.regions))]
        return []


def _arguments(op: Operation, region: int) -> list[Value]:
    return list(op.regions[region].blocks[0].arguments)
