"""Layouts as values. The bindings hold them opaque, so their text is read here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tritonpipe.ir.bindings import Value, mlir
from tritonpipe.ir.module import Module, module_of

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[#!]?[\w.$-]+|[][{}<>=:]')
_CLOSERS = {"[": "]", "{": "}", "<": ">"}
_WORDS = {"true": True, "false": False}
# A buffer's or a descriptor's type, up to the layout that follows its shape.
_BEFORE_LAYOUT = re.compile(r"!(?:ttg\.memdesc|tt\.tensordesc)<[^#]*")


@dataclass(frozen=True)
class Layout:
    """`#ttg.blocked<{order = [1, 0]}>` has the kind `blocked`, and `["order"]` is `(1, 0)`."""

    kind: str
    fields: Mapping[str, Any]
    """By Triton's names. A list is a tuple, and a layout inside this one is a `Layout`."""

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def __hash__(self) -> int:
        return hash((self.kind, *sorted(self.fields)))

    @cached_property
    def root(self) -> "Layout":
        """What a slice or a dot's operand is derived from, or else this layout."""
        root: Layout = self["parent"].root if "parent" in self else self
        return root


def layout(value: Value) -> Layout | None:
    """Of a tensor, a buffer or a descriptor. None for a scalar, and in ttir."""
    if isinstance(value.type, mlir.RankedTensorType):
        text = str(value.type.encoding or "")
    else:
        text = str(value.type)
        text = text[head.end() :] if (head := _BEFORE_LAYOUT.match(text)) else ""
    return module_of(value).analysis(_Layouts).parsed(text) if text.startswith("#") else None


class _Layouts:
    """Inside another layout or an opaque type, a layout is only a name such as `#mma`."""

    def __init__(self, module: Module) -> None:
        self._aliases = module.aliases
        self._known: dict[str, Layout] = {}

    def parsed(self, text: str) -> Layout:
        if text not in self._known:
            self._known[text] = self._value(_TOKEN.findall(text)[::-1])
        return self._known[text]

    def _value(self, tokens: list[str]) -> Any:
        """`tokens` is a stack."""
        token = tokens.pop()
        if token in self._aliases:
            return self.parsed(self._aliases[token])
        if token.startswith("#"):
            fields = self._fields(tokens, tokens.pop()) if tokens[-1:] == ["<"] else {}
            return Layout(token.partition(".")[2], fields)
        if token == "[":
            return self._list(tokens)
        if token in _CLOSERS:
            return self._fields(tokens, token)
        return int(token) if re.fullmatch(r"-?\d+", token) else _WORDS.get(token, token.strip('"'))

    def _list(self, tokens: list[str]) -> tuple[Any, ...]:
        items = []
        while tokens[-1] != "]":
            item = self._value(tokens)
            if tokens[-1] == ":":
                tokens.pop()
                item = (item, self._value(tokens))
            items.append(item)
        tokens.pop()
        return tuple(items)

    def _fields(self, tokens: list[str], opener: str) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        while tokens[-1] != _CLOSERS[opener]:
            if tokens[-2] == "=":
                name, _ = tokens.pop(), tokens.pop()
                fields[name] = self._value(tokens)
            elif isinstance(unnamed := self._value(tokens), dict):
                fields |= unnamed
            elif isinstance(unnamed, tuple):
                # Only a padded buffer has a list with no name, as in `[32:+4]`.
                fields["paddings"] = unnamed
        tokens.pop()
        return fields
