"""Gluon's layouts as text, such as `BlockedLayout([1], [32], [4], [0])`, and back."""

from __future__ import annotations

import ast
import dataclasses
import importlib
from contextlib import suppress
from typing import Any

LANGUAGE = "triton.experimental.gluon.language"
_HOMES = (LANGUAGE, f"{LANGUAGE}.nvidia.blackwell", f"{LANGUAGE}.amd")


def layout_text(value: Any) -> str | None:
    """None unless this is a layout that its text gives back."""
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith(LANGUAGE):
        with suppress(ValueError):
            return repr(value) if parse_layout(repr(value)) == value else None
    return None


def parse_layout(text: str) -> Any:
    try:
        node = ast.parse(str(text).strip(), mode="eval").body
        if not isinstance(node, ast.Call):
            raise ValueError("write it as a call, such as BlockedLayout([1], [32], [4], [0])")
        return _evaluated(node)
    except (SyntaxError, TypeError, ValueError, AssertionError) as error:
        raise ValueError(f"'{text}' is no layout: {error}") from None


def _evaluated(node: ast.expr) -> Any:
    if not isinstance(node, ast.Call):
        return ast.literal_eval(node)
    name = ast.unparse(node.func).rpartition(".")[2]
    classes = (getattr(importlib.import_module(home), name, None) for home in _HOMES)
    layout: Any = next(filter(dataclasses.is_dataclass, classes), None)
    if layout is None:
        raise ValueError(f"Gluon has no {name}")
    named = {str(keyword.arg): _evaluated(keyword.value) for keyword in node.keywords}
    return layout(*map(_evaluated, node.args), **named)
