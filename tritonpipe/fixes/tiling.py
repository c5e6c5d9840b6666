"""Rewrites a kernel to work through its block in a loop over smaller ones."""

import ast
from collections.abc import Iterator

from tritonpipe.fixes.functions import Function, language_name
from tritonpipe.fixes.lanes import Trace
from tritonpipe.fixes.source import Edit, Source, Unfixable, last_line


def tile(function: Function, trace: Trace, block: str, size: int) -> list[Edit]:
    """The result suits every launch: a block that `size` does not divide stays in one piece."""
    source = function.source
    for node, owner in (trace.starts | trace.sizes).items():
        if owner.node is not function.node:
            reason = "the block's range is made in this helper, which other kernels may share"
            raise Unfixable(reason, owner.source.place(node))
    outside, inside = _split(function, trace)
    sub_block = function.fresh_name("SUB_BLOCK" if block.isdigit() else f"SUB_{block}")
    start = function.fresh_name("sub_start")
    chosen = size if block.isdigit() else f"{size} if {block} % {size} == 0 else {block}"
    indent, first = source.indent(inside[0]), function.opening_line(inside[0])
    header = (
        f"{sub_block}: {language_name(source)}.constexpr = {chosen}",
        f"for {start} in range(0, {block}, {sub_block}):",
    )
    step = indent.removeprefix(source.indent(function.node))
    return [
        source.insert_lines(first, indent, *header),
        *_indented(source, first, last_line(inside[-1]), step),
        *_renamed(function, outside, inside),
        *(edit for node in trace.starts for edit in _shifted(source, node, start)),
        *(source.replace(node, sub_block) for node in trace.sizes),
    ]


def _split(function: Function, trace: Trace) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The statements that run once, and from the first that has a block in it, the others."""
    body, source = function.body, function.source
    marked = {*trace.starts, *trace.sizes}
    at = next(at for at, each in enumerate(body) if not marked.isdisjoint(ast.walk(each)))
    inside = body[at:]
    if isinstance(inside[-1], ast.Return):
        inside.pop()
    if not source.stands_alone(inside[0]):
        raise Unfixable("this statement shares its line with another", source.place(inside[0]))
    for node in (node for statement in inside for node in ast.walk(statement)):
        if isinstance(node, ast.Return):
            raise Unfixable("Triton allows no `return` inside a loop", source.place(node))
    return body[:at], inside


def _indented(source: Source, first: int, last: int, step: str) -> Iterator[Edit]:
    for line in range(first, last + 1):
        if source.lines[line - 1].strip():
            yield source.insert(source.line_start(line), step)


def _shifted(source: Source, node: ast.expr, start: str) -> list[Edit]:
    parent = source.parents[node]
    added = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add)
    if added or isinstance(parent, ast.Assign | ast.Tuple | ast.List):
        if isinstance(node, ast.Call | ast.Name | ast.Constant) or _is_sum_or_product(node):
            return [source.insert(source.start(node), f"{start} + ")]
        return source.wrap(node, f"{start} + (", ")")
    return source.wrap(node, f"({start} + ", ")")


def _is_sum_or_product(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Mult)


def _renamed(function: Function, outside: list[ast.stmt], inside: list[ast.stmt]) -> Iterator[Edit]:
    """Gives a new name to each outer variable that the loop would carry into its next trip."""
    source = function.source
    outer = {*function.parameters, *(node.id for each in outside for node in _assigned(each))}
    new_names: dict[str, str] = {}
    for statement in inside:
        first_writes = [node for node in _assigned(statement) if node.id in outer - set(new_names)]
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and node.id in new_names:
                yield source.replace(node, new_names[node.id])
        for name in dict.fromkeys(node.id for node in first_writes):
            new_names[name] = function.fresh_name(f"sub_{name}")
            yield from _first_write(source, statement, name, new_names[name])


def _first_write(source: Source, statement: ast.stmt, old: str, new: str) -> Iterator[Edit]:
    """A plain assignment reads the old name. Anything else starts from a copy."""
    if isinstance(statement, ast.Assign):
        uses = [node for node in _assigned(statement) if node.id == old]
    else:
        yield source.insert(
            source.start(statement), f"{new} = {old}\n{source.indent(statement) * 2}"
        )
        uses = [x for x in ast.walk(statement) if isinstance(x, ast.Name) and x.id == old]
    yield from (source.replace(node, new) for node in uses)


def _assigned(statement: ast.stmt) -> list[ast.Name]:
    return [
        node
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
