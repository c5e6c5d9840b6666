"""Compares a range with a 64-bit scalar in 32 bits.

`base + i < n` holds exactly where `i < n - base` does. Since `i` lies in `0 .. B - 1`, the right
side can be clamped to `-1 .. B`, where it fits 32 bits whatever the sizes are.
"""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from tritonpipe.fixes.analysis.dtypes import open_to_floats
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin
from tritonpipe.fixes.edits.source import Edit, last_line
from tritonpipe.fixes.edits.syntax import reads_of
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.rewrites.indexing.scalars import Scalars

_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)


class _Index(NamedTuple):
    """`base + lanes`, where `lanes` is a range from 0."""

    base: ast.expr | None
    lanes: ast.expr
    length: ast.expr
    is_widened: bool = False


def narrowed(site: Site) -> Iterator[Proposal]:
    function = site.function
    is_slow = any("i64" in finding.message for finding in site.findings(["scalarized-loop"]))
    rewriter = _Rewriter(function, _widths(site), site.integers)
    tests = (node for node in ast.walk(function.node) if isinstance(node, ast.Compare))
    found = {test: edits for test in tests if is_slow and (edits := list(rewriter.edits(test)))}
    if found:
        names = open_to_floats(site, function, *found)
        yield Proposal(
            "keep i64 in a scalar, and compare i32 offsets with it",
            [*rewriter.unused(), *(edit for edits in found.values() for edit in edits)],
            site.jobs,
            "; ".join(f"`{name}` must hold integers, as in these jobs" for name in names),
        )


def _widths(site: Site) -> dict[str, int]:
    widths = {}
    for name in site.function.parameters:
        kinds = {
            "i32" if type(job.constexprs.get(name)) is int else str(job.kernel.signature.get(name))
            for job in site.jobs
        }
        types = {kind.lstrip("*").partition(":")[0] for kind in kinds}
        if types <= {"i32", "i64"}:
            widths[name] = 64 if "i64" in types else 32
    return widths


class _Rewriter:
    def __init__(self, function: Function, widths: dict[str, int], integers: set[str]) -> None:
        self._function, self._source = function, function.source
        self._seen = Scalars(function, widths)
        # Another launch may pass 32 bits where these passed 64.
        self._certain = Scalars(function, dict.fromkeys(widths, 32))
        self._unloaded = Scalars(function, dict.fromkeys(integers, 32))
        self._names: set[str] = set()
        self._replaced: dict[ast.expr, ast.Assign | None] = {}

    def edits(self, test: ast.Compare) -> Iterator[Edit]:
        source, statement = self._source, self._statement(test)
        if len(test.ops) > 1 or not isinstance(test.ops[0], _ORDERINGS) or statement is None:
            return
        side, bound = test.left, test.comparators[0]
        side = side.value if isinstance(side, ast.Subscript) else side
        index = self._index(side, test)
        if index is None or not self._seen.width(bound) or self._is_only_a_mask(test):
            return
        base = index.base
        is_wide = index.is_widened or (base is not None and self._certain.width(base) == 64)
        if not (is_wide or 64 in map(self._seen.width, filter(None, (base, bound)))):
            return
        if base and not (is_wide or self._seen.is_multiple(base, ast.unparse(index.length))):
            return
        is_limit = isinstance(test.ops[0], ast.Lt | ast.GtE)
        name = self._fresh("remaining" if is_limit else "position")
        clamped = self._clamped(index, bound, 0 if is_limit else -1)
        line = self._function.opening_line(statement)
        yield source.insert_lines(line, source.indent(statement), f"{name} = {clamped}")
        yield source.replace(bound, name)
        if index.lanes is not side:
            self._replaced[side] = self._seen.definition(side, test)
            yield source.replace(side, source.spelling(index.lanes))

    def _statement(self, node: ast.AST) -> ast.stmt | None:
        """None unless a new line before it runs whenever the node does."""
        while not isinstance(node, ast.stmt):
            node = self._source.parents[node]
            if isinstance(node, ast.IfExp | ast.BoolOp):
                return None
        return node if self._source.stands_alone(node) and not hasattr(node, "body") else None

    def _index(self, node: ast.expr, at: ast.AST) -> _Index | None:
        scalars = self._seen
        if length := scalars.length_of(node):
            return _Index(None, node, length)
        if definition := scalars.definition(node, at):
            index = self._index(definition.value, at)
            is_range = index is not None and index.base is None and not index.is_widened
            return index._replace(lanes=node) if index and is_range else index
        match node:
            case ast.Call(ast.Attribute(owner, "to"), [dtype]):
                index = self._index(owner, at) if builtin(self._source, dtype) == "int64" else None
                return index._replace(is_widened=True) if index and not index.base else None
            case ast.BinOp(left, ast.Add(), right):
                for base, lanes in ((left, right), (right, left)):
                    if (index := self._index(lanes, at)) and not index.base and scalars.width(base):
                        return index._replace(base=base)
        return None

    def _clamped(self, index: _Index, bound: ast.expr, least: int) -> str:
        def tl(name: str) -> str:
            return self._function.spell(f"language.{name}")

        def widened(node: ast.expr, is_needed: bool = False) -> ast.expr:
            # What is loaded may be unsigned in another launch, and then cannot go below 0.
            if self._certain.width(node) == 64 or (self._unloaded.width(node) and not is_needed):
                return node
            return ast.Name(f"{tl('cast')}({ast.unparse(node)}, {tl('int64')})")

        base = index.base
        bound = widened(bound, base is not None and self._certain.width(base) != 64)
        distance = ast.unparse(ast.BinOp(bound, ast.Sub(), widened(base)) if base else bound)
        clamped = (
            f"{tl('minimum')}({tl('maximum')}({distance}, {least}), {ast.unparse(index.length)})"
        )
        return f"{clamped}.to({tl('int32')})"

    def _fresh(self, stem: str) -> str:
        names = (f"{stem}{suffix}" for suffix in ("", *range(2, len(self._names) + 3)))
        name = next(one for one in map(self._function.fresh_name, names) if one not in self._names)
        self._names.add(name)
        return name

    def _is_only_a_mask(self, node: ast.AST, seen: frozenset[str] = frozenset()) -> bool:
        """The compiler turns such a comparison into the size of a transfer, at no cost."""
        match parent := self._source.parents[node]:
            case ast.BinOp(_, ast.BitAnd()) | ast.Subscript() | ast.keyword("mask"):
                return self._is_only_a_mask(parent, seen)
            case ast.Assign([ast.Name(name)]):
                uses = () if name in seen else reads_of(self._function.node, name)
                return all(self._is_only_a_mask(use, seen | {name}) for use in uses)
            case ast.Call(function, arguments):
                kind = builtin(self._source, function)
                return kind == "load" or (kind == "store" and node not in arguments[:2])
        return False

    def unused(self) -> Iterator[Edit]:
        """Removes the indices that only the comparisons needed."""
        for definition in dict.fromkeys(filter(None, self._replaced.values())):
            uses = reads_of(self._function.node, ast.unparse(definition.targets[0]))
            if set(uses) <= set(self._replaced) and self._source.stands_alone(definition):
                yield self._source.remove_lines(definition.lineno, last_line(definition))
