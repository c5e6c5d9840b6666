"""Integer arithmetic on known operands, wrapping as the hardware's does."""

import operator
from collections.abc import Callable

from tritonpipe.ir.integers import signed
from tritonpipe.ir.value_flow import Node

_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
"""The comparisons of `arith.cmpi`, by number."""


def _quotient(a: int, b: int) -> int:
    """Rounded towards zero, unlike Python's."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_SIGNED: dict[str, Callable[..., int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divsi": _quotient,
    "arith.remsi": lambda a, b: a - b * _quotient(a, b),
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.shli": operator.lshift,
    "arith.shrsi": operator.rshift,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.extsi": int,
    "arith.trunci": int,
}
_UNSIGNED: dict[str, Callable[..., int]] = {
    "arith.divui": operator.floordiv,
    "arith.remui": operator.mod,
    "arith.shrui": operator.rshift,
    "arith.minui": min,
    "arith.maxui": max,
    "arith.extui": int,
}


def _predicate(comparison: Node) -> str:
    return _PREDICATES[int(comparison.op.attributes["predicate"].value)]


def relation(comparison: Node) -> str:
    """`eq`, `ne`, `lt`, `le`, `gt` or `ge`, whether the comparison is signed or not."""
    return _predicate(comparison)[-2:]


def fold(node: Node, operands: list[int | None]) -> int | None:
    """The node's value, if those of its operands that are known settle it."""
    kind = node.kind
    if kind == "arith.muli" and 0 in operands:
        return 0
    if kind in ("arith.remsi", "arith.remui") and operands[1] == 1:
        return 0
    numbers = [number for number in operands if number is not None]
    if not numbers or len(numbers) < len(operands):
        return None
    bits = node.inputs[0].type.bits
    if kind.startswith(("arith.div", "arith.rem")) and not numbers[1]:
        return None
    if kind.startswith("arith.sh") and not 0 <= numbers[1] < bits:
        return None
    unsigned = [number % (1 << bits) for number in numbers]
    if kind == "arith.cmpi":
        compare = getattr(operator, relation(node))
        holds = compare(*unsigned) if _predicate(node).startswith("u") else compare(*numbers)
        return signed(int(holds), 1)
    if kind in _SIGNED:
        return signed(_SIGNED[kind](*numbers), node.type.bits)
    if kind in _UNSIGNED:
        return signed(_UNSIGNED[kind](*unsigned), node.type.bits)
    return None
