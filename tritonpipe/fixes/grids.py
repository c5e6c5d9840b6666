"""Reads the grid of a launch in host code, and makes it follow a new block size."""

import ast
from dataclasses import dataclass

from tritonpipe.fixes.scopes import constant, follow, is_private, returned
from tritonpipe.fixes.source import Edit, Source, Unfixable


@dataclass(frozen=True)
class Division:
    """An axis of a grid that divides some total by the block's size."""

    grid: ast.expr
    """What stands in the launch's brackets."""
    axes: list[ast.expr]
    axis: int
    way: list[ast.Name]
    """The variables between the launch and the division."""
    total: ast.expr
    divisors: list[ast.expr]
    """Each place where the size stands. There is none where the grid asks Triton for it."""
    padding: ast.expr | None = None
    """The 4095 of `(n + 4095) // 4096`."""
    rounds_up: bool = True


def division(source: Source, grid: ast.expr, axis: int, block: str) -> Division:
    found, way = follow(source, grid)
    if isinstance(found, ast.Lambda | ast.FunctionDef) and (result := returned(found)):
        found, further = follow(source, result)
        way += further
    if isinstance(found, ast.Tuple | ast.List) and axis < len(found.elts):
        size, further = follow(source, found.elts[axis])
        if parts := _parts(size):
            total, divisors, padding, rounds_up = parts
            own = [each for each in divisors if not _asks_triton(source, each, block)]
            return Division(grid, found.elts, axis, way + further, total, own, padding, rounds_up)
    raise Unfixable(
        f"axis {axis} of this grid is not a size divided by {block}", source.place(grid)
    )


def _parts(node: ast.AST) -> tuple[ast.expr, list[ast.expr], ast.expr | None, bool] | None:
    match node:
        case ast.Call(ast.Name("int"), [inner]):
            return _parts(inner)
        case ast.Call(function, [total, size]) if _is_named(
            function, "cdiv", "ceil_div", "ceildiv"
        ):
            return total, [size], None, True
        case ast.Call(function, [ast.BinOp(total, ast.Div(), size)]) if _is_named(function, "ceil"):
            return total, [size], None, True
        case ast.UnaryOp(
            ast.USub(), ast.BinOp(ast.UnaryOp(ast.USub(), total), ast.FloorDiv(), size)
        ):
            return total, [size], None, True
        case ast.BinOp(ast.BinOp(top, ast.FloorDiv(), size), ast.Add(), ast.Constant(1)):
            less_one = isinstance(top, ast.BinOp) and ast.unparse(top).endswith(" - 1")
            return (top.left, [size], None, True) if less_one else None  # type: ignore[attr-defined]
        case ast.BinOp(top, ast.FloorDiv(), size):
            return _floor_division(top, size)
    return None


def _floor_division(
    top: ast.expr, size: ast.expr
) -> tuple[ast.expr, list[ast.expr], ast.expr | None, bool]:
    match top:
        case (
            ast.BinOp(ast.BinOp(total, ast.Add(), again), ast.Sub(), ast.Constant(1))
            | ast.BinOp(total, ast.Add(), ast.BinOp(again, ast.Sub(), ast.Constant(1)))
            | ast.BinOp(ast.BinOp(total, ast.Sub(), ast.Constant(1)), ast.Add(), again)
        ) if ast.dump(again) == ast.dump(size):
            return total, [again, size], None, True
        case ast.BinOp(total, ast.Add(), ast.Constant(int(less)) as pad) if less + 1 == constant(
            size
        ):
            return total, [size], pad, True
    return top, [size], None, False


def _is_named(function: ast.expr, *names: str) -> bool:
    return ast.unparse(function).rpartition(".")[2].lstrip("_") in names


def _asks_triton(source: Source, size: ast.expr, block: str) -> bool:
    match follow(source, size)[0]:
        case ast.Subscript(ast.Name() as meta, ast.Constant(key)) if key == block:
            return not follow(source, meta)[1]
    return False


def regrid(source: Source, found: Division, stale: list[ast.expr], size: int) -> list[Edit]:
    """Puts `size` in place of the stale divisors, in a copy if others use the same grid."""
    if not stale:
        return []
    if is_private(source, found.way):
        padding = [source.replace(found.padding, str(size - 1))] if found.padding else []
        return [*padding, *(source.replace(each, str(size)) for each in stale)]
    axes = [source.spelling(each) for each in found.axes]
    axes[found.axis] = f"({ast.unparse(_padded(found.total, size))}) // {size}"
    return [source.replace(found.grid, f"({', '.join(axes)}{',' * (len(axes) == 1)})")]


def _padded(total: ast.expr, size: int) -> ast.expr:
    return ast.BinOp(total, ast.Add(), ast.Constant(size - 1))
