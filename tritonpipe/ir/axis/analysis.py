"""The axis analysis: the contiguity, divisibility and constancy that Triton can prove."""

from collections.abc import Collection, Iterable
from functools import reduce

from tritonpipe.ir.axis.constants import fold
from tritonpipe.ir.axis.info import Axis, AxisInfo
from tritonpipe.ir.axis.rules import RULES
from tritonpipe.ir.bindings import Attribute, Value, mlir
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import argument_attributes
from tritonpipe.ir.traversal import backward_slice, solve
from tritonpipe.ir.value_flow import INDUCTION, MERGE, PARAMETER, Node, ValueFlow

ALIGNMENT = 16
"""What Triton specializes arguments on: bytes for a pointer, and the number for an integer."""

_HINTS = {f"tt.{field}": field for field in Axis._fields}


class AxisAnalysis:
    """Facts about every value in a ttir or ttgir module.

    `module.analysis(AxisAnalysis)[load.operands[0]].contiguity` is, say, `[1, 64]`.
    """

    def __init__(self, module: Module) -> None:
        self._flow = module.analysis(ValueFlow)
        self._hints = {node: hints for node in self._flow.nodes if (hints := _hints(node))}
        self.facts = solve(self._flow.nodes, self._transfer, AxisInfo.join, _has_rule)
        """By node. Unreachable code has none."""

    def __getitem__(self, value: Value) -> AxisInfo:
        node = self._flow[value]
        return self.facts.get(node) or AxisInfo.unknown(node.type.shape)

    def is_hinted(self, node: Node) -> bool:
        """Whether its divisibility is promised, as by `tl.multiple_of`, rather than derived."""
        return "divisibility" in self._hints.get(node, ())

    def is_derived(self, node: Node) -> bool:
        """Whether the analysis has a rule for the operation that computes it."""
        return node.kind in RULES

    def sources(self, roots: Iterable[Node]) -> list[Node]:
        """`roots` and all the nodes that their facts depend on, in program order."""
        return backward_slice(roots, _has_rule)

    def assuming(self, aligned: Collection[Node], nodes: list[Node]) -> dict[Node, AxisInfo]:
        """The facts as they would be if `aligned` were multiples of 16. `nodes` is from `sources`.

        A comparison counts as aligned if it changes only at multiples of 16.
        """

        def transfer(node: Node, inputs: list[AxisInfo]) -> AxisInfo:
            info = self._transfer(node, inputs)
            if node not in aligned:
                return info
            field = "constancy" if node.kind == "arith.cmpi" else "divisibility"
            least = [max(getattr(axis, field), ALIGNMENT) for axis in info.axes]
            return _overridden(info, {field: least})

        return solve(nodes, transfer, AxisInfo.join, _has_rule)

    def _transfer(self, node: Node, inputs: list[AxisInfo]) -> AxisInfo:
        if node.kind == PARAMETER and inputs:
            # Triton hands a callee the three facts, but not the constant.
            info = AxisInfo(reduce(AxisInfo.join, inputs).axes)
        elif (number := fold(node, [operand.constant_value for operand in inputs])) is not None:
            info = AxisInfo.filled(node.type.shape, number)
        elif node.kind in RULES:
            info = RULES[node.kind](node, *inputs)
        else:
            info = AxisInfo.unknown(node.type.shape)
        return _overridden(info, self._hints[node]) if node in self._hints else info


def _has_rule(node: Node) -> bool:
    return node.kind in RULES or node.kind == PARAMETER


def _overridden(info: AxisInfo, fields: dict[str, list[int]]) -> AxisInfo:
    """Each field has a number for each axis, or one for all of them."""
    axes = (
        axis._replace(**{field: numbers[index % len(numbers)] for field, numbers in fields.items()})
        for index, axis in enumerate(info.axes)
    )
    return AxisInfo.of(axes, info.constant_value)


def _hints(node: Node) -> dict[str, list[int]]:
    """What `tl.multiple_of` and similar hints, or an argument's specialization, promise."""
    # A callee's hints only record what its calls pass, which the flow of values has already.
    if node.kind in (MERGE, INDUCTION) or (node.kind == PARAMETER and node.inputs):
        return {}
    attributes = node.op.attributes
    if node.kind == PARAMETER:
        attributes = argument_attributes(node.op, node.value)
    if not len(attributes):
        return {}
    return {
        field: _numbers(attributes[name]) for name, field in _HINTS.items() if name in attributes
    }


def _numbers(hint: Attribute) -> list[int]:
    return [hint.value] if isinstance(hint, mlir.IntegerAttr) else list(hint)
