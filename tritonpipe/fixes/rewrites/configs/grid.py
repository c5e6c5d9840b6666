"""Reads the grid of a launch in host code, and makes it follow a new block size."""

import ast
from dataclasses import dataclass

from tritonpipe.fixes.analysis.scopes import constant, follow, is_private, returned
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.source import Edit, Source, Unfixable


@dataclass(frozen=True)
class Division:
    """An axis of a grid: some total divided by the block's size, or else a plain number."""

    grid: ast.expr
    """The expression in `kernel[...]`."""
    axes: list[ast.expr]
    axis: int
    size: ast.expr
    """The division itself, or the call that leads to it."""
    chain: list[ast.Name]
    """The variables between the launch and the divisors."""
    divisors: list[ast.expr]
    """Each expression for the block size. Empty where the grid reads it from `meta`."""
    padding: ast.expr | None = None
    """The 4095 of `(n + 4095) // 4096`."""
    rounds_up: bool = True

    @property
    def is_number(self) -> bool:
        return constant(self.size) is not None and not self.divisors


class _Reader:
    """Follows variables, and calls of the file's own one-line functions."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.chain: list[ast.Name] = []
        self.callees: list[ast.Name] = []
        self.passed: dict[str, ast.expr] = {}
        """The arguments of those calls, by parameter."""

    def value(self, node: ast.expr) -> ast.expr:
        found, chain = follow(self._source, node)
        self.chain += chain
        if isinstance(found, ast.Lambda | ast.FunctionDef):
            result = returned(found)
            return self.value(result) if result else node
        return found

    def result(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Call(ast.Name() as name) if not _parts(node) and name not in self.callees:
                function = follow(self._source, name)[0]
                if isinstance(function, ast.FunctionDef) and (result := returned(function)):
                    given = Function(self._source, function).arguments_of(node)
                    self.passed = {key: self.outside(argument) for key, argument in given.items()}
                    self.callees.append(name)
                    return self.result(self.value(result))
        return node

    def outside(self, node: ast.expr) -> ast.expr:
        return self.passed.get(node.id, node) if isinstance(node, ast.Name) else node


def division(source: Source, grid: ast.expr, axis: int, block: str) -> Division:
    reader = _Reader(source)
    found = reader.result(reader.value(grid))
    if isinstance(found, ast.Tuple | ast.List) and axis < len(found.elts):
        axes = [] if reader.callees else found.elts
        size = reader.value(reader.outside(found.elts[axis]))
        if parts := _parts(reader.result(size)):
            inner, padding, rounds_up = parts
            own = [divisor for divisor in inner if not _reads_meta(source, divisor, block)]
            divisors = list(dict.fromkeys(map(reader.outside, own)))
            # An edit inside a function would also affect its other callers.
            chain = reader.chain + (reader.callees if set(divisors) & set(own) else [])
            return Division(grid, axes, axis, size, chain, divisors, padding, rounds_up)
        if constant(size) is not None:
            return Division(grid, axes, axis, size, reader.chain + reader.callees, [])
    reason = f"axis {axis} of this grid is not a size divided by {block}"
    raise Unfixable(reason, source.place(grid))


_Parts = tuple[list[ast.expr], ast.expr | None, bool]
"""A division's divisors, its padding, and whether it rounds up."""


def _parts(node: ast.expr) -> _Parts | None:
    match node:
        case ast.Call(ast.Name("int"), [inner]):
            return _parts(inner)
        case ast.Call(ast.Name("max"), [ast.Constant(1), inner] | [inner, ast.Constant(1)]):
            return _parts(inner)
        case ast.Call(function, [_, size]) if _is_named(function, "cdiv", "ceil_div", "ceildiv"):
            return [size], None, True
        case ast.Call(function, [ast.BinOp(_, ast.Div(), size)]) if _is_named(function, "ceil"):
            return [size], None, True
        case ast.UnaryOp(ast.USub(), ast.BinOp(ast.UnaryOp(ast.USub()), ast.FloorDiv(), size)):
            return [size], None, True
        case ast.BinOp(ast.BinOp(top, ast.FloorDiv(), size), ast.Add(), ast.Constant(1)):
            return ([size], None, True) if ast.unparse(top).endswith(" - 1") else None
        case ast.BinOp(top, ast.FloorDiv(), size):
            return _floor_division(top, size)
    return None


def _floor_division(top: ast.expr, size: ast.expr) -> _Parts:
    match top:
        case (
            ast.BinOp(ast.BinOp(_, ast.Add(), again), ast.Sub(), ast.Constant(1))
            | ast.BinOp(_, ast.Add(), ast.BinOp(again, ast.Sub(), ast.Constant(1)))
            | ast.BinOp(ast.BinOp(_, ast.Sub(), ast.Constant(1)), ast.Add(), again)
        ) if ast.dump(again) == ast.dump(size):
            return [again, size], None, True
        case ast.BinOp(_, ast.Add(), ast.Constant(int(less)) as pad) if less + 1 == constant(size):
            return [size], pad, True
    return [size], None, False


def _is_named(function: ast.expr, *names: str) -> bool:
    return ast.unparse(function).rpartition(".")[2].lstrip("_") in names


def _reads_meta(source: Source, size: ast.expr, block: str) -> bool:
    match follow(source, size)[0]:
        case ast.Subscript(ast.Name() as meta, ast.Constant(key)) if key == block:
            return not follow(source, meta)[1]
    return False


def regrid(source: Source, found: Division, numbers: dict[ast.expr, int]) -> list[Edit]:
    """Replaces parts of a division by numbers. A grid that other code uses is copied first."""
    edits = [source.replace(node, str(number)) for node, number in numbers.items()]
    if not edits or is_private(source, found.chain):
        return edits
    start, end = source.start(found.size), source.end(found.size)
    if not found.axes or not all(start <= edit.start < end for edit in edits):
        raise Unfixable("other code uses this grid", source.place(found.grid))
    text = source.edited(edits).text
    axes = [source.spelling(axis) for axis in found.axes]
    axes[found.axis] = text[start : end + len(text) - len(source.text)]
    return [source.replace(found.grid, f"({', '.join(axes)}{',' * (len(axes) == 1)})")]
