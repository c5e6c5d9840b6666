"""Reads the grid of a launch in host code, and makes it follow a new block size."""

import ast
from dataclasses import dataclass
from typing import NamedTuple

from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.analysis.scopes import constant, follow, host_value, returned, scope_of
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
    total: Polynomial | None = None
    """What is divided. None for a plain number."""
    padding: ast.expr | None = None
    """The 4095 of `(n + 4095) // 4096`."""
    rounds_up: bool = True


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
            case ast.Call(ast.Name() as name) if (
                not division_parts(node) and name not in self.callees
            ):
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
        if parts := division_parts(reader.result(size)):
            total, inner, padding, rounds_up, _ = parts
            own = [divisor for divisor in inner if not reads_meta(source, divisor, block)]
            divisors = list(dict.fromkeys(map(reader.outside, own)))
            # An edit inside a function would also affect its other callers.
            chain = reader.chain + (reader.callees if set(divisors) & set(own) else [])
            value = host_value(source, total, reader.passed)
            return Division(grid, axes, axis, size, chain, divisors, value, padding, rounds_up)
        if host_value(source, found.elts[axis], reader.passed).evaluate({}) is not None:
            return Division(grid, axes, axis, size, reader.chain + reader.callees, [])
    reason = f"axis {axis} of this grid is not a size divided by {block}"
    raise Unfixable(reason, source.place(grid))


class Parts(NamedTuple):
    total: ast.expr
    divisors: list[ast.expr]
    padding: ast.expr | None = None
    rounds_up: bool = True
    is_at_least_one: bool = False


def division_parts(node: ast.expr) -> Parts | None:
    match node:
        case ast.Call(ast.Name("int"), [inner]):
            return division_parts(inner)
        case ast.Call(ast.Name("max"), [ast.Constant(1), inner] | [inner, ast.Constant(1)]):
            parts = division_parts(inner)
            return parts and parts._replace(is_at_least_one=True)
        case ast.Call(function, [total, size]) if _is_named(
            function, "cdiv", "ceil_div", "ceildiv"
        ):
            return Parts(total, [size])
        case ast.Call(function, [ast.BinOp(total, ast.Div(), size)]) if _is_named(function, "ceil"):
            return Parts(total, [size])
        case ast.UnaryOp(
            ast.USub(), ast.BinOp(ast.UnaryOp(ast.USub(), total), ast.FloorDiv(), size)
        ):
            return Parts(total, [size])
        case ast.BinOp(
            ast.BinOp(ast.BinOp(total, ast.Sub(), ast.Constant(1)), ast.FloorDiv(), size),
            ast.Add(),
            ast.Constant(1),
        ):
            return Parts(total, [size])
        case ast.BinOp(top, ast.FloorDiv(), size):
            return _floor_division(top, size)
    return None


def _floor_division(top: ast.expr, size: ast.expr) -> Parts:
    match top:
        case (
            ast.BinOp(ast.BinOp(total, ast.Add(), again), ast.Sub(), ast.Constant(1))
            | ast.BinOp(total, ast.Add(), ast.BinOp(again, ast.Sub(), ast.Constant(1)))
            | ast.BinOp(ast.BinOp(total, ast.Sub(), ast.Constant(1)), ast.Add(), again)
        ) if ast.dump(again) == ast.dump(size):
            return Parts(total, [again, size])
        case ast.BinOp(total, ast.Add(), ast.Constant(int(less)) as pad) if less + 1 == constant(
            size
        ):
            return Parts(total, [size], pad)
    return Parts(top, [size], rounds_up=False)


def _is_named(function: ast.expr, *names: str) -> bool:
    return ast.unparse(function).rpartition(".")[2].lstrip("_") in names


def reads_meta(source: Source, size: ast.expr, block: str) -> bool:
    match follow(source, size)[0]:
        case ast.Subscript(ast.Name() as meta, ast.Constant(key)) if key == block:
            return not follow(source, meta)[1]
    return False


def follows_elsewhere(source: Source, grid: ast.expr, axis: int | None, block: str) -> bool:
    """Whether any other axis of a grid may read the block from `meta`."""
    reader = _Reader(source)
    found = reader.result(reader.value(grid))
    is_tuple = isinstance(found, ast.Tuple | ast.List)
    members = [member for at, member in enumerate(getattr(found, "elts", ())) if at != axis]
    nodes = (node for member in (members if is_tuple else [found]) for node in ast.walk(member))
    return any(
        isinstance(part, ast.Constant) and part.value == block
        for node in nodes
        for part in ast.walk(follow(source, node)[0] if isinstance(node, ast.Name) else node)
    )


def regrid(source: Source, found: Division, texts: dict[ast.expr, str], is_own: bool) -> list[Edit]:
    """Replaces parts of a division. A grid that is not the launch's own is copied first."""
    edits = [source.replace(node, text) for node, text in texts.items()]
    if not edits or is_own:
        return edits
    start, end = source.start(found.size), source.end(found.size)
    scopes = {scope_of(source, axis) for axis in found.axes}
    is_inside = all(start <= edit.start < end for edit in edits)
    if scopes != {scope_of(source, found.grid)} or not is_inside:
        raise Unfixable("other code uses this grid", source.place(found.grid))
    axes = [source.spelling(axis) for axis in found.axes]
    axes[found.axis] = source.edited_spelling(found.size, edits)
    return [source.replace(found.grid, f"({', '.join(axes)}{',' * (len(axes) == 1)})")]
