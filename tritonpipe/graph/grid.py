"""Grid expressions: whole-number arithmetic over a job's values, never handed to `eval`."""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache

from tritonpipe.model.bundle import Value
from tritonpipe.model.errors import InputError, did_you_mean, unknown
from tritonpipe.model.location import Location

MAX_EXPRESSION_LENGTH = 300
_MAX_BITS = 128

_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
}
_FUNCTIONS: dict[str, Callable[..., int]] = {
    "cdiv": lambda total, part: -(-total // part),
    "max": max,
    "min": min,
    "next_power_of_2": lambda size: 1 << max(size - 1, 0).bit_length(),
}
_GRAMMAR = (
    "a grid takes whole numbers, args, constexprs, + - * // % ** << >>, "
    f"and {', '.join(_FUNCTIONS)}"
)


def evaluate(axis: int | str, values: Mapping[str, Value], place: Location | None = None) -> int:
    """The size of one axis of a grid."""
    try:
        size = axis if isinstance(axis, int) else _value(_parse(axis), values)
    except InputError as error:
        raise InputError(error.message, place, error.hint) from None
    except ZeroDivisionError:
        raise InputError(f"the grid's '{axis}' divides by zero", place) from None
    if not 0 <= size < 2**63:
        raise InputError(f"the grid's '{axis}' is {size}, which no launch can have", place)
    return size


@lru_cache(maxsize=1024)
def _parse(text: str) -> ast.expr:
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise InputError(f"a grid expression is limited to {MAX_EXPRESSION_LENGTH} characters")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError):
        cut_at_comma = text.count("(") != text.count(")")
        hint = 'quote an expression that has a comma: ["cdiv(n, BLOCK)"]' if cut_at_comma else ""
        raise InputError(f"cannot read the grid's '{text}'", hint=hint or _GRAMMAR) from None


def _value(node: ast.expr, values: Mapping[str, Value]) -> int:
    match node:
        case ast.Constant(value=int(number)):
            return int(number)
        case ast.Name(id=name) if name not in values:
            error = unknown("name in the grid", name, values)
            error.hint = did_you_mean(name, values) or "give its value under `args`"
            raise error
        case ast.Name(id=name) if isinstance(values[name], int):
            return int(values[name])
        case ast.Name(id=name):
            raise InputError(f"the grid needs a whole number, and {name} is {values[name]!r}")
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, values)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _apply(op, _value(left, values), _value(right, values))
        case ast.Call(func=function, args=arguments, keywords=[]):
            return _call(
                ast.unparse(function), [_value(argument, values) for argument in arguments]
            )
    raise InputError(f"a grid cannot hold '{ast.unparse(node)}'", hint=_GRAMMAR)


def _apply(op: ast.operator, left: int, right: int) -> int:
    if isinstance(op, ast.Pow | ast.LShift | ast.RShift) and not 0 <= right <= _MAX_BITS:
        raise InputError(f"an exponent or a shift in a grid must be from 0 to {_MAX_BITS}")
    result = _OPERATORS[type(op)](left, right)
    if result.bit_length() > _MAX_BITS:
        raise InputError(f"a number in the grid is larger than 2**{_MAX_BITS}")
    return result


def _call(name: str, arguments: list[int]) -> int:
    name = name.removeprefix("triton.").removeprefix("tl.")
    if name not in _FUNCTIONS:
        raise unknown("function in the grid", name, _FUNCTIONS)
    try:
        return _FUNCTIONS[name](*arguments)
    except TypeError:
        raise InputError(f"{name} does not take {len(arguments)} argument(s)") from None
