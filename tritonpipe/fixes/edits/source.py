"""A user's file, and edits that leave every other byte of it as it was."""

import ast
import io
import re
import tokenize
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from tritonpipe.model.errors import TritonpipeError
from tritonpipe.model.location import Location

Node = ast.expr | ast.stmt | ast.arg | ast.keyword | ast.alias
ATOMS = (ast.Name, ast.Constant, ast.Call, ast.Attribute, ast.Subscript)
"""The expressions that need no brackets as an operand."""


class Unfixable(TritonpipeError):
    """Why a change cannot be made, or cannot be proved."""


class Edit(NamedTuple):
    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    """With the file's own line endings."""
    encoding: str = "utf-8"

    @classmethod
    def decode(cls, path: str, content: bytes) -> "Source":
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
        return cls(path, content.decode(encoding), encoding)

    @property
    def content(self) -> bytes:
        return self.text.encode(self.encoding)

    @cached_property
    def lines(self) -> list[str]:
        return io.StringIO(self.text, newline="").readlines()

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return ast.parse(self.text, self.path)
        except SyntaxError as error:
            place = Location(self.path, error.lineno or 0)
            raise Unfixable(f"this is not valid Python: {error.msg}", place) from None

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    @cached_property
    def bindings(self) -> dict[str, list[ast.AST]]:
        """By name, whatever gives it a value or declares it `global` or `nonlocal`."""
        found: dict[str, list[ast.AST]] = {}
        for node in ast.walk(self.tree):
            match node:
                case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name):
                    found.setdefault(name, []).append(node)
                case ast.Global(names) | ast.Nonlocal(names):
                    for name in names:
                        found.setdefault(name, []).append(node)
        return found

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]

    def line_start(self, line: int) -> int:
        return self._line_starts[line - 1]

    def start(self, node: Node) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Node) -> int:
        return self._offset(last_line(node), node.end_col_offset or 0)

    def _offset(self, line: int, utf8_column: int) -> int:
        return self.line_start(line) + len(self.lines[line - 1].encode()[:utf8_column].decode())

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        """The list of statements that this one is in."""
        fields = (value for _, value in ast.iter_fields(self.parents[statement]))
        return next(field for field in fields if isinstance(field, list) and statement in field)

    def place(self, node: Node) -> Location:
        return Location(self.path, node.lineno)

    def spelling(self, node: Node) -> str:
        return self.text[self.start(node) : self.end(node)]

    def edited_spelling(self, node: Node, edits: Iterable[Edit]) -> str:
        """With edits that lie inside it."""
        text = self.edited(edits).text
        return text[self.start(node) : self.end(node) + len(text) - len(self.text)]

    def indent(self, node: Node) -> str:
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def replace(self, node: Node, text: str) -> Edit:
        return Edit(self.path, self.start(node), self.end(node), text)

    def insert(self, offset: int, text: str) -> Edit:
        return Edit(self.path, offset, offset, text)

    def wrap(self, node: Node, before: str, after: str) -> list[Edit]:
        return [self.insert(self.start(node), before), self.insert(self.end(node), after)]

    def insert_lines(self, before: int, indent: str, *lines: str) -> Edit:
        return self.insert(self.line_start(before), "".join(f"{indent}{line}\n" for line in lines))

    def remove_lines(self, first: int, last: int) -> Edit:
        return Edit(self.path, self.line_start(first), self.line_start(last + 1), "")

    def stands_alone(self, node: Node) -> bool:
        """Whether nothing but a comma and a comment shares its lines."""
        before = self.text[self.line_start(node.lineno) : self.start(node)]
        after = self.text[self.end(node) : self.line_start(last_line(node) + 1)]
        return not before.strip() and re.fullmatch(r"\s*,?\s*(#.*)?\s*", after) is not None

    def edited(self, edits: Iterable[Edit]) -> "Source":
        """Insertions at one offset keep their order."""
        ending = re.search(r"\r\n?|\n", self.text)
        pieces, done = [], 0
        for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
            if edit.start < done:
                raise Unfixable("two edits overlap", Location(self.path))
            text = re.sub(r"\r?\n", ending[0] if ending else "\n", edit.text)
            pieces += [self.text[done : edit.start], text]
            done = edit.end
        return replace(self, text="".join(pieces) + self.text[done:])


def last_line(node: Node) -> int:
    return node.end_lineno or node.lineno
