"""Keeps a script going past its checks. No kernel runs, so the results that they test are wrong."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from triton import TritonError

_NOT_RAISED = re.compile(r"^DID NOT RAISE|^\w+ not raised")
_CHECK = re.compile(r"_?assert.*")
_EXPECTS_FAILURE = re.compile(r"raises|assertRaises.*")
_BUILTIN_NAME = "__tritonpipe_asserts__"


class _Asserts:
    """What the rewritten code calls."""

    def __init__(self) -> None:
        self.ignored: tuple[type[Exception], ...] = (AssertionError,)
        self.expects_refusal = False
        """Whether a test is waiting for one of the errors that Triton's compiler raises."""

    @property
    def expects_error(self) -> bool:
        """Whether a test is waiting for an exception of any kind."""
        return not self.ignored

    @contextmanager
    def enforcing(self) -> Iterator[None]:
        """A test that expects a refusal would otherwise go on to launch its bad input."""
        before, self.ignored = self.ignored, ()
        try:
            yield
        finally:
            self.ignored = before

    @contextmanager
    def expecting(self, expected: Any) -> Iterator[None]:
        """Nothing is compiled while the script runs, so such an error cannot come in time."""
        classes = expected if isinstance(expected, tuple) else (expected,)
        before = self.expects_refusal
        self.expects_refusal = before or any(
            isinstance(one, type) and issubclass(one, TritonError) for one in classes
        )
        try:
            yield
        except BaseException as error:
            if not (self.expects_refusal and _NOT_RAISED.search(str(error))):
                raise
        finally:
            self.expects_refusal = before


ASSERTS = vars(builtins)[_BUILTIN_NAME] = _Asserts()


class IgnoreAsserts(ast.NodeTransformer):
    """A check is still evaluated, since it may launch a kernel."""

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        # The message is for a failure, and may itself fail or take long on zeros.
        return _ignoring(ast.copy_location(ast.Assert(node.test), node))

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        return _ignoring(node) if _CHECK.fullmatch(_callee(node.value)) else node

    def visit_With(self, node: ast.With) -> ast.AST:
        calls: list[Any] = [item.context_expr for item in node.items]
        for call in (call for call in calls if _EXPECTS_FAILURE.fullmatch(_callee(call))):
            node.items.append(_item("enforcing", node))
            if call.args and isinstance(call.args[0], (ast.Name, ast.Attribute, ast.Tuple)):
                node.items.insert(0, _item("expecting", node, ast.unparse(call.args[0])))
        return self.generic_visit(node)


def _ignoring(statement: ast.stmt) -> ast.stmt:
    """Until a check fails, this runs nothing of ours, so `torch.compile` can trace it."""
    (wrapper,) = ast.parse(f"try: pass\nexcept {_BUILTIN_NAME}.ignored: pass").body
    assert isinstance(wrapper, ast.Try)
    for node in ast.walk(wrapper):
        ast.copy_location(node, statement)
    wrapper.body = [statement]
    return wrapper


def _item(method: str, place: ast.AST, argument: str = "") -> ast.withitem:
    call = ast.parse(f"{_BUILTIN_NAME}.{method}({argument})", mode="eval").body
    for node in ast.walk(call):
        ast.copy_location(node, place)
    return ast.withitem(call)


def _callee(node: ast.expr) -> str:
    called = node.func if isinstance(node, ast.Call) else None
    return getattr(called, "attr", "") or getattr(called, "id", "")
