"""The lengths in a kernel's text that passes could split."""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence

from tritonpipe.fixes.analysis.scopes import global_value
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.model.kernel import Job

_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


def blocks_of(function: Function, jobs: Sequence[Job]) -> dict[str, int]:
    """By its spelling, the greatest value of each. The longest come first."""
    lengths = {
        ast.unparse(node): max(_value(function, node, job.constexprs) for job in jobs)
        for node in function.lengths
    }
    longest = sorted(lengths.items(), key=lambda item: -item[1])
    return {block: length for block, length in longest if length > 1}


def _value(function: Function, node: ast.expr, constexprs: Mapping[str, object]) -> int:
    """0 where it is not plain arithmetic, as for a block that has been split already."""
    match node:
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            first, second = (_value(function, side, constexprs) for side in (left, right))
            return first and second and _OPERATORS[type(op)](first, second)
        case ast.Name(name) if name in function.parameters:
            value = constexprs.get(name)
        case ast.Name(name) if local := _definition(function, name):
            return _value(function, local, constexprs)
        case _:
            value = global_value(function.source, node)
    return value if type(value) is int else 0


def _definition(function: Function, name: str) -> ast.expr | None:
    definitions = (node for node in function.body if isinstance(node, ast.AnnAssign))
    return next((node.value for node in definitions if ast.unparse(node.target) == name), None)
