"""Which names a function takes from outside itself, and where a value can be imported from."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any

import triton.language as tl

from tritonpipe.model.installed import in_standard_library
from tritonpipe.worker.bundle import gluon


def parse_function(source: str) -> ast.FunctionDef:
    """Its `def` is on line 2. Dedenting a nested function would change its strings."""
    tree = ast.parse(("if True:\n" if source[0].isspace() else "\n") + source)
    return next(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))


def visible_names(function: Any) -> dict[str, Any]:
    names = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # The variable has not been assigned yet.
            names[name] = cell.cell_contents
    return names


def outside_references(source: str, visible: dict[str, Any]) -> Iterator[list[str]]:
    """Each `name` and `name.attribute...` that the function may read from `visible`."""
    function = parse_function(source)
    nodes = list(ast.walk(function))
    in_header = set(ast.walk(function.args))
    parameters = {node.arg for node in in_header if isinstance(node, ast.arg)}
    assigned = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    # Unlike Python, Triton reads a global until a local of its name has been assigned.
    hidden = parameters | {n for n in assigned if not isinstance(visible.get(n), tl.constexpr)}
    for node in nodes:
        path = _dotted(node)
        if path and path[0] in visible and (path[0] not in hidden or node in in_header):
            yield path


def _dotted(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Attribute) and (owner := _dotted(node.value)):
        return [*owner, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def import_path(value: Any) -> str | None:
    """`module` or `module:name`, for a part of Triton or of the standard library."""
    if isinstance(value, ModuleType):
        return value.__name__ if _every_toolchain_has(value.__name__) else None
    name, module = getattr(value, "__name__", None), getattr(value, "__module__", None)
    if not (isinstance(name, str) and isinstance(module, str) and _every_toolchain_has(module)):
        return None
    # Functions move between Triton's inner modules, so the public name is the one that lasts.
    for home in ("triton.language", "triton", gluon.LANGUAGE, module):
        if getattr(sys.modules.get(home), name, None) is value:
            return f"{home}:{name}"
    return None


def _every_toolchain_has(module: str) -> bool:
    package = module.partition(".")[0]
    if package in ("triton", *sys.builtin_module_names):
        return True
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return in_standard_library(file) and package != "__main__"
