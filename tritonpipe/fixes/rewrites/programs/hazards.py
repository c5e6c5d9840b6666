"""What keeps the programs of a kernel from running one after another."""

import ast

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.bundles import functions_of
from tritonpipe.fixes.edits.functions import Function, callee
from tritonpipe.fixes.edits.imports import called_name
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.edits.syntax import literal

GRID_FUNCTIONS = ("program_id", "num_programs")
_METHODS = (
    language.ACCESSES
    | language.ELEMENTWISE
    | language.SAME_ELEMENTS
    | language.ALONG_AN_AXIS.keys()
    | language.names("advance gather histogram permute ravel scatter split view")
)
"""Those of Triton's tensors and descriptors."""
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
    if isinstance(node, ast.Call) and _is_chosen_by_caller(function, node.func):
        return (
            f"`{ast.unparse(node.func)}` can be any function, which may read the program's number"
        )
    if isinstance(node, ast.Call) and name == "inline_asm_elementwise" and _may_read_grid(node):
        return "this assembly may read the program's number, which a loop cannot change"
    if name in GRID_FUNCTIONS and function.node is not site.function.node:
        return f"the helper `{function.node.name}` calls `{name}`: pass it the value instead"
    return ""


def _is_chosen_by_caller(function: Function, called: ast.expr) -> bool:
    """Any other function is Triton's, or is one of the kernel's helpers and is read too."""
    if isinstance(called, ast.Attribute) and (
        called.attr in _METHODS or called.attr.startswith(("is_", "get_", "atomic_"))
    ):
        return False
    return any(map(function.binding_count, _names(called)))


def _may_read_grid(assembly: ast.Call) -> bool:
    named = (keyword.value for keyword in assembly.keywords if keyword.arg == "asm")
    text = literal(next(named, next(iter(assembly.args), None)))
    return not isinstance(text, str) or "ctaid" in text or "clusterid" in text


def _may_wait(site: Site, function: Function, loop: ast.While) -> bool:
    """Whether the loop's end depends on what it reads from memory."""
    deciding = _names(loop.test)
    values = [loop.test]
    statements = [
        node for node in ast.walk(loop) if isinstance(node, ast.stmt) and node is not loop
    ]
    for _ in statements:
        for statement in statements:
            if not deciding.isdisjoint(_names(statement, ast.Store)):
                parts = ast.iter_child_nodes(statement)
                for value in (part for part in parts if isinstance(part, ast.expr)):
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
