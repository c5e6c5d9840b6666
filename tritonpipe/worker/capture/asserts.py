"""Keeps a script going past its checks. No kernel runs, so the results that they test are wrong."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_CHECK = re.compile(r"_?assert.*")
_EXPECTS_FAILURE = re.compile(r"raises|assertRaises.*")
_BUILTIN_NAME = "__tritonpipe_asserts__"


class _Asserts:
    """What the rewritten code calls."""

    def __init__(self) -> None:
        self._ignored: tuple[type[Exception], ...] = (AssertionError,)

    def ignoring(self) -> Any:
        return suppress(*self._ignored)

    @contextmanager
    def heeding(self) -> Iterator[None]:
        """A test that expects a refusal would otherwise go on to launch its bad input."""
        before, self._ignored = self._ignored, ()
        try:
            yield
        finally:
            self._ignored = before


vars(builtins)[_BUILTIN_NAME] = _Asserts()


class IgnoreAsserts(ast.NodeTransformer):
    """A check is still evaluated, since it may launch a kernel."""

    def visit_Assert(self, node: ast.Assert) -> ast.With:
        # The message is for a failure, and may itself fail or take long on zeros.
        return _ignoring(ast.copy_location(ast.Assert(node.test), node))

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        return _ignoring(node) if _CHECK.fullmatch(_callee(node.value)) else node

    def visit_With(self, node: ast.With) -> ast.AST:
        if any(_EXPECTS_FAILURE.fullmatch(_callee(item.context_expr)) for item in node.items):
            node.items.append(_item("heeding", node))
        return self.generic_visit(node)


def _ignoring(statement: ast.stmt) -> ast.With:
    return ast.copy_location(ast.With([_item("ignoring", statement)], [statement]), statement)


def _item(method: str, place: ast.AST) -> ast.withitem:
    call = ast.parse(f"{_BUILTIN_NAME}.{method}()", mode="eval").body
    for node in ast.walk(call):
        ast.copy_location(node, place)
    return ast.withitem(call)


def _callee(node: ast.expr) -> str:
    called = node.func if isinstance(node, ast.Call) else None
    return getattr(called, "attr", "") or getattr(called, "id", "")
