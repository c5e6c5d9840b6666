"""Turns the grid of each launch into arguments, and launches on the chip's cores."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from tritonpipe.fixes.analysis.callers import LaunchCall, is_local
from tritonpipe.fixes.analysis.scopes import (
    alternatives,
    constant,
    follow,
    may_change,
    other_uses,
    returned,
    scope_of,
)
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.functions import keyword_added
from tritonpipe.fixes.edits.source import ATOMS, Edit, Source, Unfixable, last_line
from tritonpipe.fixes.edits.syntax import names_in
from tritonpipe.fixes.rewrites.configs.grid import Parts, division_parts
from tritonpipe.fixes.rewrites.programs.kernel import Axis
from tritonpipe.fixes.rewrites.programs.sizes import as_argument


class Cores(NamedTuple):
    name: str
    number: int
    target: str


class _Size(NamedTuple):
    """What a launch passes for one axis."""

    text: str
    block: str = ""
    """The constexpr that the kernel has to divide it by, where only an autotuner knows that."""


@dataclass(frozen=True)
class _Grid:
    launch: LaunchCall
    sizes: list[_Size]
    unused: list[Edit]
    """These remove a function that only gave the grid."""


class Grids:
    """Making one raises `Unfixable` if some launch's grid cannot be read."""

    def __init__(self, site: Site, launches: list[LaunchCall]) -> None:
        self._site = site
        self._grids = list(map(self._read, launches))
        rank = max(len(grid.sizes) for grid in self._grids)
        self.axes = [self._axis(at, rank) for at in range(rank)]

    def edits(self, cores: Cores) -> Iterator[Edit]:
        names = {}
        for source in dict.fromkeys(grid.launch.source for grid in self._grids):
            names[source], definition = _constant(source, cores)
            yield from definition
        for grid in self._grids:
            source, call, expression = grid.launch
            is_bare = isinstance(expression, ast.Tuple) and source.spelling(expression)[0] != "("
            yield source.replace(
                expression, f"{names[source]}," if is_bare else f"({names[source]},)"
            )
            yield from grid.unused
            sizes = [*grid.sizes, _Size("1"), _Size("1")]
            for axis, size in zip(self.axes, sizes, strict=False):
                yield keyword_added(source, call, axis.parameter, size.text)

    def _axis(self, at: int, rank: int) -> Axis:
        blocks = {grid.sizes[at].block if at < len(grid.sizes) else "" for grid in self._grids}
        if len(blocks) > 1:
            reason = f"its launches divide axis {at} of the grid in different ways"
            raise Unfixable(reason, self._grids[0].launch.place)
        fresh, block = self._site.function.fresh_name, blocks.pop()
        count = fresh("grid_size" if rank == 1 else f"grid_{'xyz'[at]}")
        extent = fresh("extent" if rank == 1 else f"extent_{'xyz'[at]}")
        return Axis(count, extent if block else count, block)

    def _read(self, launch: LaunchCall) -> _Grid:
        source, _, expression = launch
        found, chain = follow(source, expression)
        unused: list[Edit] = []
        _require_any_order(launch)
        match found:
            case ast.List() if chain and not all(_is_only_launched(source, name) for name in chain):
                reason = "this grid is a list that other code may change: make it a tuple"
                raise Unfixable(reason, source.place(expression))
            case ast.Tuple(members) | ast.List(members) if _is_plain(members):
                own = map(source.spelling, members)
                named = (f"{source.spelling(expression)}[{at}]" for at in range(len(members)))
                texts = zip(members, named if chain else own, strict=True)
                sizes = [_Size(as_argument(source, member, text)) for member, text in texts]
            case ast.Name() if rank := _common_rank(alternatives(source, found)):
                name = source.spelling(expression)
                return _Grid(launch, [_Size(f"int({name}[{at}])") for at in range(rank)], [])
            case ast.Lambda() | ast.FunctionDef() if isinstance(
                result := _only_result(found), ast.Tuple | ast.List
            ) and _is_plain(members := result.elts):
                if scope_of(source, found) is not scope_of(source, expression):
                    raise Unfixable("this grid is a function from another scope", launch.place)
                meta = found.args.args[0].arg
                sizes = [self._size(launch, member, meta) for member in members]
                unused = self._removal(source, found, chain)
            case _:
                reason = "fix cannot tell how many axes this grid has, or what they are"
                raise Unfixable(reason, source.place(expression))
        while len(sizes) > 1 and constant(members[len(sizes) - 1]) == 1:
            sizes.pop()
        return _Grid(launch, sizes, unused)

    def _size(self, launch: LaunchCall, member: ast.expr, meta: str) -> _Size:
        """An axis of a grid that is a function, with the launch's values in place of `meta`."""
        if (text := self._without_meta(launch, member, meta)) is not None:
            return _Size(as_argument(launch.source, member, text))
        match division_parts(member):
            case Parts(
                total, [ast.Subscript(ast.Name(name), ast.Constant(str(block))), *_], _, True
            ) as parts:
                if name == meta and (text := self._without_meta(launch, total, meta)):
                    text = _extent(launch.source, total, text)
                    return _Size(f"max(1, {text})" if parts.is_at_least_one else text, block)
        reason = "this axis depends on a tuned value, and is not a size divided by it"
        raise Unfixable(reason, launch.source.place(member))

    def _without_meta(self, launch: LaunchCall, node: ast.expr, meta: str) -> str | None:
        source, passed = launch.source, self._site.function.arguments_of(launch.call)
        edits = []
        for name in ast.walk(node):
            if isinstance(name, ast.Name) and name.id == meta:
                match source.parents[name]:
                    case ast.Subscript(_, ast.Constant(str(key))) as item if key in passed:
                        if may_change(source, passed[key]):
                            reason = f"the grid would have to compute `{key}` a second time"
                            raise Unfixable(reason, launch.place)
                        text = source.spelling(passed[key])
                        is_atom = isinstance(passed[key], ATOMS)
                        edits.append(source.replace(item, text if is_atom else f"({text})"))
                    case _:
                        return None
        return source.edited_spelling(node, edits)

    def _removal(
        self, source: Source, function: ast.Lambda | ast.FunctionDef, chain: list[ast.Name]
    ) -> list[Edit]:
        statement = function if isinstance(function, ast.FunctionDef) else source.parents[function]
        if len(chain) != 1 or not isinstance(statement, ast.stmt):
            return []
        if not is_local(self._site.workspace, source, chain) or not source.stands_alone(statement):
            return []
        last = last_line(statement)
        has_blank_line = (
            statement is function and not "".join(source.lines[last : last + 1]).strip()
        )
        return [source.remove_lines(statement.lineno, last + has_blank_line)]


def _extent(source: Source, total: ast.expr, text: str) -> str:
    """The total in `ceil(total / block)` may be a fraction, which `int` alone would round down."""
    argument, quotient = as_argument(source, total, text), source.parents[total]
    match quotient, source.parents[quotient]:
        case ast.BinOp(op=ast.Div()), ast.Call(ceil) if argument != text:
            return f"int({source.spelling(ceil)}({text}))"
    return argument


def _require_any_order(launch: LaunchCall) -> None:
    """Python computes the grid before the arguments, and will now compute it after them."""
    source, call, grid = launch
    for argument in (*call.args, *call.keywords):
        for one, other in ((grid, argument), (argument, grid)):
            if shared := may_change(source, one) & {name.id for name in names_in(other)}:
                reason = (
                    f"this launch may change `{min(shared)}` between its grid and its arguments"
                )
                raise Unfixable(reason, launch.place)


def _is_only_launched(source: Source, name: ast.Name) -> bool:
    return all(
        getattr(source.parents[use], "slice", None) is use for use in other_uses(source, name)
    )


def _common_rank(grids: list[ast.expr | None]) -> int:
    """0 unless all are tuples of one length."""
    ranks = {
        len(one.elts) if isinstance(one, ast.Tuple) and _is_plain(one.elts) else 0 for one in grids
    }
    return ranks.pop() if len(ranks) == 1 else 0


def _is_plain(members: list[ast.expr]) -> bool:
    return 0 < len(members) <= 3 and not any(isinstance(member, ast.Starred) for member in members)


def _only_result(function: ast.Lambda | ast.FunctionDef) -> ast.expr | None:
    is_one_line = isinstance(function, ast.Lambda) or len(function.body) == 1
    return returned(function) if is_one_line and len(function.args.args) == 1 else None


def _constant(source: Source, cores: Cores) -> tuple[str, list[Edit]]:
    """The name of the file's count of cores, and the edit that defines it unless it has one."""
    name, remark = cores.name, f"# of {cores.target}; any count gives the same results"
    if f"\n{name} = {cores.number}  {remark}" in source.text:
        return name, []
    while any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(source.tree)):
        name += "_"
    # The docstring and the imports stay first, also those that are tried.
    head = list(takewhile(_is_preamble, source.tree.body))
    line = last_line(head[-1]) + 1 if head else 1
    return name, [source.insert_lines(line, "", "", f"{name} = {cores.number}  {remark}")]


def _is_preamble(node: ast.stmt) -> bool:
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
            return True
    return isinstance(node, ast.Try) and all(map(_is_preamble, node.body))
