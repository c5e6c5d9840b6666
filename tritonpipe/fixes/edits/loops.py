"""Moves statements of a kernel into a new loop."""

import ast
from collections.abc import Iterator, Mapping

from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.source import ATOMS, Edit, Source
from tritonpipe.fixes.edits.syntax import assigned, names_in


def indented(source: Source, first: int, last: int, step: str) -> Iterator[Edit]:
    for line in range(first, last + 1):
        if source.lines[line - 1].strip():
            yield source.insert(source.line_start(line), step)


def renamed(
    function: Function, inside: list[ast.stmt], step: str, prefixes: Mapping[str, str]
) -> Iterator[Edit]:
    """Gives a new name to each of these outer variables where the statements assign it.

    A loop would carry it into its next trip, and neither a loop nor a branch may change its type.
    """
    source, outer = function.source, set(prefixes)
    new_names: dict[str, str] = {}
    for statement in inside:
        first_writes = [node for node in assigned(statement) if node.id in outer - set(new_names)]
        for node in names_in(statement):
            if node.id in new_names:
                yield source.replace(node, new_names[node.id])
        for name in dict.fromkeys(node.id for node in first_writes):
            new_names[name] = function.fresh_name(f"{prefixes[name]}_{name}")
            yield from _first_write(source, statement, name, new_names[name], step)


def _first_write(
    source: Source, statement: ast.stmt, old: str, new: str, step: str
) -> Iterator[Edit]:
    """An assignment reads the old name. A branch or a loop starts from a copy."""
    match statement:
        case ast.Assign() | ast.AnnAssign():
            yield from (source.replace(node, new) for node in assigned(statement) if node.id == old)
        case ast.AugAssign(target, operator, value):
            sign = ast.unparse(ast.BinOp(ast.Name(old), operator, ast.Name("")))
            is_bare = isinstance(value, ATOMS) or (
                isinstance(operator, ast.Add | ast.Sub)
                and isinstance(value, ast.BinOp)
                and isinstance(value.op, ast.Mult | ast.FloorDiv | ast.Mod)
            )
            equals = source.text.index("=", source.end(target)) + 1
            head = f"{new} = {sign.rstrip()}"
            yield Edit(source.path, source.start(statement), equals, head)
            if not is_bare and source.end(value) == source.end(statement):
                yield from source.wrap(value, "(", ")")
        case _:
            indent = source.indent(statement) + step
            yield source.insert(source.start(statement), f"{new} = {old}\n{indent}")
            yield from (source.replace(node, new) for node in names_in(statement) if node.id == old)
