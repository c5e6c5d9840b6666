"""The forms of `arith`'s integer operations."""

from tritonpipe.analysis.launches.algebra import Algebra
from tritonpipe.analysis.launches.forms import Form
from tritonpipe.analysis.launches.symbols import Number
from tritonpipe.ir import Node

_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
OPERATIONS = frozenset(
    f"arith.{name}"
    for name in (
        *("addi", "subi", "muli", "shli", "shrsi", "shrui", "divsi", "divui", "remsi", "remui"),
        *("minsi", "minui", "maxsi", "maxui", "andi", "ori", "xori", "cmpi"),
        *("extsi", "extui", "trunci", "bitcast"),
    )
) | {"math.absi", "tt.mod"}


def stored(algebra: Algebra, number: Number, bits: int, *, signed: bool = True) -> Form:
    """Its value in its type.

    Sums and products wrap alike whenever that is done, so it is put off until an operation can
    tell. An i64 is taken not to wrap.
    """
    if bits == 1:
        return -number.form if signed else number.form
    if bits == 64 and signed and number.form.high < 1 << 128:
        return number.form
    return algebra.wrap(number.form, -(1 << bits - 1) if signed else 0, bits, number)


def compute(algebra: Algebra, node: Node, operands: tuple[Number, ...]) -> Number | None:
    """None if the result has no form."""
    name, bits = node.kind.partition(".")[2], node.inputs[0].type.bits
    if name == "cmpi":
        name = _PREDICATES[node.op.attributes["predicate"].value]
    form = _modular(algebra, name, node.type.bits, operands[0].form, operands[-1].form)
    if form is None:
        signed = not name.endswith("ui") and not name.startswith("u") and bits > 1
        values = [stored(algebra, number, bits, signed=signed) for number in operands]
        form = _exact(algebra, name, values[0], values[-1])
        form = form and (-form if name == "extsi" and bits == 1 else form)
    return Number(form, name, node, operands) if form else None


def _modular(algebra: Algebra, name: str, bits: int, left: Form, right: Form) -> Form | None:
    """The operations whose low bits depend only on their operands' low bits."""
    match name, bits == 1:
        case "andi" | "muli", True:
            return algebra.minimum(left, right)
        case "ori", True:
            return algebra.maximum(left, right)
        case "xori" | "addi" | "subi", True:
            return 1 - left if right == Form(1) else algebra.bitwise("xor", left, right)
        case "trunci", True:
            return algebra.floor_divide(left, 2)[1]
        case "addi", _:
            return left + right
        case "subi", _:
            return left - right
        case "muli", _:
            return algebra.multiply(left, right)
        case "shli", _ if _is_shift(right):
            return left * (1 << right.constant)
        case "trunci" | "bitcast", _:
            return left
    return None


def _exact(algebra: Algebra, name: str, left: Form, right: Form) -> Form | None:
    match name:
        case "extsi" | "extui":
            return left
        case "absi":
            return algebra.maximum(left, -left)
        case "divsi" | "divui":
            return algebra.divide(left, right)[0]
        case "remsi" | "remui":
            return algebra.divide(left, right)[1]
        case "mod" if left.low >= 0 and right.low > 0:
            return algebra.divide(left, right)[1]
        case "shrsi" | "shrui" if _is_shift(right):
            return algebra.floor_divide(left, 1 << right.constant)[0]
        case "minsi" | "minui":
            return algebra.minimum(left, right)
        case "maxsi" | "maxui":
            return algebra.maximum(left, right)
        case "andi":
            return algebra.bitwise("and", left, right)
        case "ori":
            return algebra.bitwise("or", left, right)
        case "xori":
            return algebra.bitwise("xor", left, right)
        case "eq" | "ne":
            same = algebra.minimum(algebra.holds(left - right), algebra.holds(right - left))
            return same if name == "eq" else 1 - same
    if name not in _PREDICATES:
        return None
    gap = right - left if name[1] == "l" else left - right
    return algebra.holds(gap - 1 if name[2] == "t" else gap)


def _is_shift(count: Form) -> bool:
    return not count.terms and 0 <= count.constant < 64
