"""Finds the expression that a finding is about.

A compiler's column is only a hint. Triton 3.9 counts from 1 and points at the start of an
operation. Older releases and triton-ascend count from 0 and point at its last operand.
"""

import ast
import re
import warnings
from bisect import bisect_left, bisect_right
from contextlib import suppress
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from msgspec import Struct

from tritonpipe.model.errors import InputError
from tritonpipe.model.files import read_text
from tritonpipe.model.location import Location

_OPERATIONS = (ast.Call, ast.BinOp, ast.Compare, ast.BoolOp, ast.UnaryOp, ast.Subscript)


class Span(Struct, frozen=True):
    """Part of one line. `start` and `end` index its characters, as a slice does."""

    line: int
    start: int
    end: int


class SourceFile:
    """A file that cannot be read has no lines, and one that is not Python has no expressions."""

    def __init__(self, path: str) -> None:
        self.is_python = path.endswith(".py")
        self.lines: list[str] = []
        with suppress(InputError, OSError, SyntaxError, ValueError):
            # Python source may name an encoding of its own.
            file = Path(path)
            text = decode_source(file.read_bytes()) if self.is_python else read_text(file)
            self.lines = text.split("\n")

    def span(self, location: Location, callee: str = "") -> Span | None:
        """What to underline. A call to `callee` may begin on an earlier line than `location`."""
        if not 0 < location.line <= len(self.lines):
            return None
        node = self._call(location, callee) or self._operation(location)
        if node:
            return self._extent(_head(node))
        text = self.lines[location.line - 1]
        if self.is_python:
            # A function's name, or else the line without its indent and its comment.
            found = re.match(r"\s*def\s+(\w+)", text) or re.match(r"\s*(.*?)\s*(\s#.*)?$", text)
        else:
            word_or_line = re.compile(r"(\S+)" if location.column else r"(\S.*)")
            found = word_or_line.search(text, max(location.column - 1, 0))
        return Span(location.line, *(found.span(1) if found else (0, len(text))))

    def code(self, line: int) -> str:
        """A line without its comment, with single spaces."""
        text = self.lines[line - 1] if 0 < line <= len(self.lines) else ""
        return " ".join((text.partition("#")[0] if self.is_python else text).split())

    def block(self, line: int) -> range:
        """The lines of the innermost function around a line, or else that line alone."""
        if not 0 < line <= len(self.lines):
            return range(0)
        return self._functions.get(line, range(line, line + 1))

    @cached_property
    def _functions(self) -> dict[int, range]:
        """For each line, its function's lines. Decorators above `@triton.jit` are left out."""
        blocks: dict[int, range] = {}
        for node in (node for statement in self._statements for node in ast.walk(statement)):
            if isinstance(node, ast.FunctionDef):
                start = node.decorator_list[-1].lineno if node.decorator_list else node.lineno
                block = range(start, _last_line(node) + 1)
                blocks.update(dict.fromkeys(block, block))
        return blocks

    def _expressions(self, line: int) -> list[ast.expr]:
        """The expressions that touch the line, outermost first."""
        first = bisect_left(self._statements, line, key=_last_line)
        end = bisect_right(self._statements, line, key=lambda statement: statement.lineno)
        nodes: list[ast.AST] = [*self._statements[first:end]]
        for node in nodes:  # The list grows as it is read, breadth first.
            nodes += (
                child
                for child in ast.iter_child_nodes(node)
                if getattr(child, "lineno", line) <= line <= getattr(child, "end_lineno", line)
            )
        return [node for node in nodes if isinstance(node, ast.expr)]

    @cached_property
    def _statements(self) -> list[ast.stmt]:
        written = _parse("\n".join(self.lines)) if self.is_python else []
        return [
            inner for statement in written for inner in self._unquoted(statement) or [statement]
        ]

    def _unquoted(self, statement: ast.stmt) -> list[ast.stmt]:
        """The statements of a kernel that is handed to a call as a string, as Inductor's are."""
        if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Call):
            for text in statement.value.args:
                if isinstance(text, ast.Constant) and "\n@triton.jit" in str(text.value):
                    quoted = _parse("\n".join(self.lines[text.lineno : _last_line(text) - 1]))
                    return [ast.increment_lineno(inner, text.lineno) for inner in quoted]
        return []

    def _call(self, location: Location, callee: str) -> ast.expr | None:
        """The innermost call to `callee` around the column, or else the first on the line."""
        if not callee:
            return None
        calls = [
            node
            for node in self._expressions(location.line)
            if isinstance(node, ast.Call) and _last_name(node.func) == callee.rpartition(".")[2]
        ]
        point = (location.line, location.column)
        around = [
            call
            for call in calls
            if (call.lineno, call.col_offset) < point < (call.end_lineno, call.end_col_offset)
        ]
        return around[-1] if around else next(iter(calls), None)

    def _operation(self, location: Location) -> ast.expr | None:
        if not location.column:
            return None
        nodes = self._expressions(location.line)
        starts = {node.col_offset: node for node in reversed(nodes) if node.lineno == location.line}
        if node := starts.get(location.column - 1):
            return node
        if operand := starts.get(location.column):
            users = [
                node
                for node in nodes
                if isinstance(node, _OPERATIONS)
                and node is not operand
                and operand in ast.walk(node)
            ]
            return users[-1] if users else operand
        return None

    def _extent(self, node: ast.expr) -> Span:
        """The node's first line. Python counts its columns in bytes."""
        encoded = self.lines[node.lineno - 1].rstrip().encode()
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        start, stop = (len(encoded[:offset].decode()) for offset in (node.col_offset, end))
        return Span(node.lineno, start, stop)


class Sources:
    """The files that one report points into, each read and parsed at most once."""

    def __init__(self) -> None:
        self._files: dict[str, SourceFile] = {}
        self._spans: dict[tuple[Location, str], Span | None] = {}

    def file(self, path: str) -> SourceFile:
        if path not in self._files:
            self._files[path] = SourceFile(path)
        return self._files[path]

    def span(self, location: Location, callee: str = "") -> Span | None:
        if (location, callee) not in self._spans:
            self._spans[location, callee] = self.file(location.file).span(location, callee)
        return self._spans[location, callee]

    def columns(self, location: Location, callee: str = "") -> tuple[int, int] | None:
        """The span's first and last column, counted from 1, if it is on the location's line."""
        span = self.span(location, callee)
        if span and span.line == location.line and span.end > span.start:
            return span.start + 1, span.end
        return None


def _parse(text: str) -> list[ast.stmt]:
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text).body
    return []


def _last_line(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


def _last_name(function: ast.expr) -> str:
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def _head(node: ast.expr) -> ast.expr:
    """Of a call, the function's name: `tl.load`, or the `to` of `(a + b).to`."""
    if not isinstance(node, ast.Call):
        return node
    function = owner = node.func
    while isinstance(owner, ast.Attribute):
        owner = owner.value
    if isinstance(owner, ast.Name) or not isinstance(function, ast.Attribute):
        return function
    line, end = _last_line(function), function.end_col_offset or 0
    start = end - len(function.attr.encode())
    return ast.Name("", lineno=line, end_lineno=line, col_offset=start, end_col_offset=end)
