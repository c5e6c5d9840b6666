"""Rewrites a kernel to work through its block in a loop over smaller ones."""

import ast

from tritonpipe.fixes.analysis.dtypes import is_index
from tritonpipe.fixes.analysis.traces import Trace
from tritonpipe.fixes.edits.functions import Function, keyword_added
from tritonpipe.fixes.edits.loops import indented, renamed
from tritonpipe.fixes.edits.source import Edit, Unfixable, last_line
from tritonpipe.fixes.edits.sub_blocks import SubBlocks
from tritonpipe.fixes.edits.syntax import assigned, is_sum_or_product, returns_in


def tile(function: Function, trace: Trace, block: str, size: int) -> list[Edit]:
    source = function.source
    helpers = {callee.node: callee for _, callee in trace.calls.values()}.values()
    loop = SubBlocks.named(block, function, *helpers)
    if trace.sub_block_size:
        return [source.replace(trace.sub_block_size, loop.chosen(size))]
    outside, inside = _split(function, trace)
    sub_block, start = loop.size, loop.start
    indent, first = source.indent(inside[0]), function.opening_line(inside[0])
    step = function.indent_step
    outer = [*function.parameters, *(node.id for before in outside for node in assigned(before))]
    edits = [
        source.insert_lines(first, indent, loop.definition(function, size), loop.loop()),
        *indented(source, first, last_line(inside[-1]), step),
        *renamed(function, inside, step, dict.fromkeys(outer, "sub")),
    ]
    for node, owner in trace.starts.items():
        edits += _shifted(owner, node, start)
    for node, owner in trace.sizes.items():
        # A helper's other callers give it no sub-block.
        fallback = "" if owner.node is function.node else f" or {owner.source.spelling(node)}"
        edits.append(owner.source.replace(node, sub_block + fallback))
    for call, (caller, _) in trace.calls.items():
        edits += [keyword_added(caller.source, call, name, name) for name in (start, sub_block)]
    for helper in helpers:
        constexpr = helper.spell("language.constexpr")
        edits.append(helper.parameters_added(f"{start}=0", f"{sub_block}: {constexpr} = 0"))
    return edits


def _split(function: Function, trace: Trace) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The statements before the loop and those in it. It starts at the block's first use."""
    body, source = function.body, function.source
    marked = {*trace.starts, *trace.sizes, *trace.calls}
    at = next(at for at, statement in enumerate(body) if not marked.isdisjoint(ast.walk(statement)))
    inside = body[at:]
    if isinstance(inside[-1], ast.Return):
        inside.pop()
    if not source.stands_alone(inside[0]):
        raise Unfixable("this statement shares its line with another", source.place(inside[0]))
    if exits := returns_in(*inside):
        raise Unfixable("Triton allows no `return` inside a loop", source.place(exits[0]))
    return body[:at], inside


def _shifted(function: Function, node: ast.expr, start: str) -> list[Edit]:
    source, parent = function.source, function.source.parents[node]
    match parent:
        case ast.BinOp(left, ast.Add()):
            # A float to its left would be rounded twice.
            added = left is node or is_index(function, left)
        case _:
            added = False
    if added or isinstance(parent, ast.Assign | ast.Tuple | ast.List):
        if isinstance(node, ast.Call | ast.Name | ast.Constant) or is_sum_or_product(node):
            return [source.insert(source.start(node), f"{start} + ")]
        return source.wrap(node, f"{start} + (", ")")
    return source.wrap(node, f"({start} + ", ")")
