"""A grid takes numpy's and torch's scalars. As arguments, they would raise or become pointers."""

import ast

from tritonpipe.fixes.analysis.scopes import alternatives
from tritonpipe.fixes.edits.source import Source

_GIVE_INTEGERS = ("int", "len", "numel", "size")
_KEEP_INTEGERS = ("cdiv", "max", "min", "next_power_of_2")


def as_argument(source: Source, size: ast.expr, text: str) -> str:
    """`text` spells the size's value. It gets an `int` unless the source shows that it is one."""
    return text if _is_int(source, size, ()) else f"int({text})"


def _is_int(source: Source, node: ast.expr | None, seen: tuple[ast.Name, ...]) -> bool:
    match node:
        case ast.Constant(int()) | ast.Subscript(ast.Attribute(_, "shape")):
            return True
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.FloorDiv(), right):
            return _is_int(source, left, seen) and _is_int(source, right, seen)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), given, []):
            return name in _GIVE_INTEGERS or (
                name in _KEEP_INTEGERS
                and len(given) > 0
                and all(_is_int(source, one, seen) for one in given)
            )
        case ast.Name() if node not in seen and (values := alternatives(source, node)):
            return all(_is_int(source, value, (*seen, node)) for value in values)
    return False
