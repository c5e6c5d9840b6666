"""What keeps the programs of a kernel from running one after another."""

import ast

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.bundles import functions_of
from tritonpipe.fixes.edits.functions import Function, callee
from tritonpipe.fixes.edits.imports import called_name
from tritonpipe.fixes.edits.source import Unfixable

GRID_FUNCTIONS = ("program_id", "num_programs")
_WAITS = "its programs may wait for each other here, which a loop over them would deadlock"


def require_any_order(site: Site) -> None:
    for function in functions_of(site.workspace, site.kernel):
        for node in ast.walk(function.node):
            if reason := _hazard(site, function, node):
                assert isinstance(node, ast.stmt | ast.expr)
                raise Unfixable(reason, function.source.place(node))


def _hazard(site: Site, function: Function, node: ast.AST) -> str:
    if isinstance(node, ast.While) and _may_wait(site, function, node):
        return _WAITS
    name = called_name(function.source, node)
    if name.startswith("sync_block"):
        return _WAITS
    if name == "inline_asm_elementwise" and "ctaid" in ast.unparse(node):
        return "this assembly reads the program's number, which a loop cannot change"
    if name in GRID_FUNCTIONS and function.node is not site.function.node:
        return f"the helper `{function.node.name}` calls `{name}`: pass it the value instead"
    return ""


def _may_wait(site: Site, function: Function, loop: ast.While) -> bool:
    """Whether the loop's end depends on what it reads from memory."""
    deciding = _names(loop.test)
    values = [loop.test]
    assignments = [
        node for node in ast.walk(loop) if isinstance(node, ast.Assign | ast.AugAssign | ast.If)
    ]
    for _ in assignments:
        for statement in assignments:
            value = statement.test if isinstance(statement, ast.If) else statement.value
            if not deciding.isdisjoint(_names(statement, ast.Store)):
                deciding |= _names(value)
                values.append(value)
    calls = (node for value in values for node in ast.walk(value) if isinstance(node, ast.Call))
    return any(
        called_name(function.source, call).startswith(("load", "atomic_", "inline_asm"))
        or callee(site.workspace, function.source, call.func)
        for call in calls
    )


def _names(node: ast.AST, context: type[ast.expr_context] = ast.Load) -> set[str]:
    names = (name for name in ast.walk(node) if isinstance(name, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, context)}
