"""Where each value comes from, through loops, branches and calls."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from tritonpipe.ir.access_forms import LOADED
from tritonpipe.ir.bindings import Block, Operation, Value, mlir
from tritonpipe.ir.locations import user_location
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import operand_groups
from tritonpipe.ir.value_types import ValueType, value_type
from tritonpipe.model.location import Location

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
_COPIES = {"tt.splat", "tt.broadcast", "tt.expand_dims", "ttg.convert_layout", "tt.reshape"}
_CASTS = {"arith.extsi", "arith.extui", "arith.trunci"}


@dataclass(eq=False, slots=True)
class Node:
    """A value in the graph. It is plain Python, because calls into the bindings are slow."""

    value: Value
    kind: str
    """The name of the operation that computes it, or one of the three kinds above."""
    op: Operation
    """That operation, or for a block's argument the one that holds the block."""
    type: ValueType
    position: int
    """In program order."""
    inputs: list["Node"] = field(default_factory=list)

    @property
    def origin(self) -> "Node":
        """The value that this one is an integer cast or a broadcast of, or else itself."""
        node = self
        while node.kind in _COPIES or node.kind in _CASTS:
            node = node.inputs[0]
        return node

    @property
    def is_argument(self) -> bool:
        """Whether it is an argument of the kernel itself."""
        return self.kind == PARAMETER and not self.inputs

    @property
    def is_loaded(self) -> bool:
        """Whether it is the result of a load or an atomic, in ttir or ttgir."""
        return self.kind in LOADED

    @property
    def argument_name(self) -> str:
        """The name of a function's argument. IR without names has only `%arg2` and the like."""
        name, location = f"%arg{self.value.arg_number}", self.value.location
        # Each assignment wraps another name around the location, so the innermost is its own.
        while isinstance(location, mlir.NameLoc):
            name, location = location.name_str, location.child_loc
        return name

    @property
    def description(self) -> str:
        """Words for a finding, such as `` `n` `` or "the value loaded on line 12"."""
        if self.kind == PARAMETER:
            return f"`{self.argument_name}`"
        if self.kind == "tt.get_program_id":
            return "the program id"
        noun = "the value loaded" if self.is_loaded else "the value computed"
        if self.kind.startswith(("arith.div", "arith.shr")):
            noun = "the quotient"
        place = user_location(self.op)
        return f"{noun} on line {place.line}" if place else f"{noun} by `{self.op.name}`"

    def place(self, among: Iterable["Node"]) -> Location | None:
        """Where it was made. For an argument, where it is first used `among` these nodes."""
        if self.kind != PARAMETER:
            return user_location(self.op)
        computed = (node for node in among if node.origin is node)
        uses = (node for node in computed if any(source.origin is self for source in node.inputs))
        return next(filter(None, (user_location(use.op) for use in uses)), None)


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
