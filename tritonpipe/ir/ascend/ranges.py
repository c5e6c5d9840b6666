"""Bounds on the integers of ttadapter, as far as constants, aranges and types give them."""

import operator
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import attribute, constant, nested
from tritonpipe.ir.value_flow import Node, ValueFlow

_COPIES = {
    "arith.extsi",
    "arith.trunci",
    *(f"linalg.{name}" for name in ("broadcast", "fill", "transpose")),
    *(f"tensor.{name}" for name in ("collapse_shape", "expand_shape", "reshape")),
    *(f"tensor.{name}" for name in ("extract", "extract_slice")),
}
_MONOTONIC: dict[str, Callable[[int, int], int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.minsi": min,
    "arith.maxsi": max,
}
_ARANGE = ["linalg.index", "arith.index_cast", "linalg.yield"]
"""The body of the `linalg.generic` that `tl.arange` becomes."""


class Range(NamedTuple):
    """Both ends are included."""

    least: int
    most: int

    @property
    def magnitude(self) -> int:
        return max(-self.least, self.most)


def ranges(module: Module) -> dict[Node, Range]:
    """For each integer scalar or tensor. What a loop or a branch yields has its type's range."""
    known: dict[Node, Range] = {}
    for node in module.analysis(ValueFlow).nodes:
        if node.type.element[0] == "i":
            whole = Range(-(2 ** (node.type.bits - 1)), 2 ** (node.type.bits - 1) - 1)
            found = _range(node, [known[each] for each in node.inputs if each in known]) or whole
            may_wrap = not whole.least <= found.least <= found.most <= whole.most
            known[node] = whole if may_wrap else found
    return known


def _range(node: Node, inputs: list[Range]) -> Range | None:
    match node.kind, inputs:
        case "arith.constant", _ if (number := constant(node.value)) is not None:
            return Range(int(number), int(number))
        case "linalg.generic", _ if [op.name for op in nested(node.op)] == _ARANGE:
            return Range(0, max(node.type.shape) - 1)
        case kind, [source, *_] if kind in _COPIES:
            return source
        case kind, [a, b] if kind in _MONOTONIC:
            corners = [_MONOTONIC[kind](x, y) for x, y in product(a, b)]
            return Range(min(corners), max(corners))
        case "linalg.reduce", [source, *_]:
            return _reduced(node, source)
        case "arith.extui", [a]:
            return a if a.least >= 0 else Range(0, 2 ** node.inputs[0].type.bits - 1)
        case "arith.andi", [a, b] if max(a.least, b.least) >= 0:
            return Range(0, min(each.most for each in inputs if each.least >= 0))
        case "arith.remsi", [a, b]:
            return _signed_as(a, min(a.magnitude, b.magnitude))
        case "arith.divsi", [a, b]:
            most = a.magnitude // max(b.least, 1)
            return Range(-most, most)
        case "arith.shrsi", [a, b]:
            # A shift rounds down, which takes a negative number further from zero.
            rounding = 1 if a.least < 0 else 0
            return _signed_as(a, (a.magnitude >> max(b.least, 0)) + rounding)
        case "arith.select", [_, a, b]:
            return Range(min(a.least, b.least), max(a.most, b.most))
    return None


def _reduced(node: Node, source: Range) -> Range | None:
    length = node.inputs[0].type.elements // node.type.elements
    if attribute(node.op, "reduce_mode") is not None:
        # An argmax or an argmin, whose second result is the position.
        return Range(0, length - 1) if node.value == node.op.results[1] else source
    match [op.name for op in nested(node.op)]:
        case ["arith.addi", _]:
            return Range(source.least * length, source.most * length)
        case ["arith.minsi" | "arith.maxsi", _]:
            return source
    return None


def _signed_as(operand: Range, magnitude: int) -> Range:
    return Range(-magnitude if operand.least < 0 else 0, magnitude)
