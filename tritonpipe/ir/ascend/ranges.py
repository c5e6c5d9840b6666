"""Bounds on the integers of ttadapter, as far as constants, aranges and types give them."""

import operator
from collections.abc import Callable

from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import attribute, constant, nested
from tritonpipe.ir.value_flow import Node, ValueFlow
from tritonpipe.model.intervals import Interval

_COPIES = {
    "arith.extsi",
    "arith.trunci",
    *(f"linalg.{name}" for name in ("broadcast", "fill", "transpose")),
    *(f"tensor.{name}" for name in ("collapse_shape", "expand_shape", "reshape")),
    *(f"tensor.{name}" for name in ("extract", "extract_slice")),
}
_BINARY: dict[str, Callable[[Interval, Interval], Interval]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divsi": Interval.truncdiv,
    "arith.remsi": Interval.remainder,
    "arith.andi": operator.and_,
    "arith.shrsi": operator.rshift,
    "arith.minsi": Interval.minimum,
    "arith.maxsi": Interval.maximum,
}
_ARANGE = ["linalg.index", "arith.index_cast", "linalg.yield"]
"""The body of the `linalg.generic` that `tl.arange` becomes."""


def ranges(module: Module) -> dict[Node, Interval]:
    """For each integer scalar or tensor. What a loop or a branch yields has its type's range."""
    known: dict[Node, Interval] = {}
    for node in module.analysis(ValueFlow).nodes:
        if node.type.element[0] == "i":
            inputs = [known[operand] for operand in node.inputs if operand in known]
            known[node] = _range(node, inputs).wrap(node.type.bits)
    return known


def _range(node: Node, inputs: list[Interval]) -> Interval:
    match node.kind, inputs:
        case "arith.constant", _ if (number := constant(node.value)) is not None:
            return Interval.exactly(int(number))
        case "linalg.generic", _ if [op.name for op in nested(node.op)] == _ARANGE:
            return Interval(0, max(node.type.shape) - 1)
        case kind, [source, *_] if kind in _COPIES:
            return source
        case kind, [left, right] if kind in _BINARY:
            return _BINARY[kind](left, right)
        case "linalg.reduce", [source, *_]:
            return _reduced(node, source)
        case "arith.extui", [source]:
            return source.wrap(node.inputs[0].type.bits, signed=False)
        case "arith.select", [_, first, second]:
            return first.union(second)
    return Interval()


def _reduced(node: Node, source: Interval) -> Interval:
    length = node.inputs[0].type.elements // node.type.elements
    if attribute(node.op, "reduce_mode") is not None:
        # An argmax or an argmin, whose second result is the position.
        return Interval(0, length - 1) if node.value == node.op.results[1] else source
    match [op.name for op in nested(node.op)]:
        case ["arith.addi", _]:
            return source * Interval.exactly(length)
        case ["arith.minsi" | "arith.maxsi", _]:
            return source
    return Interval()
