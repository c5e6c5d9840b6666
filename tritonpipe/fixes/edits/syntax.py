"""Small questions about a piece of Python's syntax tree."""

import ast
from typing import Any


def literal(node: ast.expr | None) -> Any:
    """The value of a literal, and None for anything else."""
    try:
        return ast.literal_eval(node) if node else None
    except (ValueError, TypeError):
        return None


def names_in(node: ast.AST) -> list[ast.Name]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Name)]


def assigned(node: ast.AST) -> list[ast.Name]:
    return [name for name in names_in(node) if isinstance(name.ctx, ast.Store)]


def reads_of(node: ast.AST, variable: str) -> list[ast.Name]:
    uses = (name for name in names_in(node) if name.id == variable)
    return [name for name in uses if isinstance(name.ctx, ast.Load)]


def returns_in(*statements: ast.stmt) -> list[ast.Return]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return [node for node in nodes if isinstance(node, ast.Return)]


def is_sum_or_product(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Mult)
