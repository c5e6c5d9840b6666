"""Computes in 64 bits the offsets that wrap in 32."""

import ast
from collections.abc import Iterator, Mapping

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.ranges import RangeAnalysis
from tritonpipe.fixes.analysis.scopes import follow
from tritonpipe.fixes.analysis.sites import Site, nodes_on
from tritonpipe.fixes.analysis.walker import Operation, Walker
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin, called_name
from tritonpipe.fixes.edits.source import Edit, Unfixable
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.model.location import Location

RULES = ("offset-overflow",)
_SUMS, _PRODUCTS = (ast.Add, ast.Sub), (ast.Mult, ast.LShift)


def propose(site: Site) -> Iterator[Proposal]:
    analyses = [RangeAnalysis(site.workspace, site.function, job, False) for job in site.every_job]
    places = {
        Location(operation["file"], operation["line"])
        for finding in site.findings(RULES)
        for operation in finding.data["operations"]
    }
    wrapping = {
        node: function
        for function, node in nodes_on(site, places)
        if isinstance(node, ast.BinOp | ast.Call) and _wraps(function, node, analyses)
    }
    wrapping |= dict(_repeats(wrapping, analyses))
    edits: dict[Edit, None] = {}
    for node, function in wrapping.items():
        if not any(other is not node and other in wrapping for other in _inner(node)):
            edits |= dict.fromkeys(_widened(function, node, analyses))
    if not edits:
        raise Unfixable("a variable that a loop adds to wraps around: start it as tl.int64")
    use = _Uses(site, set(wrapping)).other_use()
    unsafe = (
        use and f"line {use.line} computes with the widened value, and may rely on its wrap-around"
    )
    yield Proposal(
        "compute the offset in 64 bits", list(edits), site.jobs, unsafe or "", corrects_results=True
    )


def _repeats(
    wrapping: Mapping[ast.BinOp | ast.Call, Function], analyses: list[RangeAnalysis]
) -> Iterator[tuple[ast.BinOp | ast.Call, Function]]:
    """The compiler merges equal expressions, so a finding names only the first of them."""

    def ranges_of(node: ast.expr) -> list[object]:
        return [node in ranges.values and ranges.values[node].bounds for ranges in analyses]

    for reported, function in wrapping.items():
        for node in ast.walk(function.node):
            if (
                isinstance(node, ast.BinOp | ast.Call)
                and ranges_of(node) == ranges_of(reported)
                and _wraps(function, node, analyses)
            ):
                yield node, function


def _inner(node: ast.expr) -> Iterator[ast.expr]:
    """The operands of a product. A sum needs each of its own terms widened."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, _PRODUCTS):
        yield from (node.left, node.right)


def _wraps(function: Function, node: ast.BinOp | ast.Call, analyses: list[RangeAnalysis]) -> bool:
    if isinstance(node, ast.Call):
        narrowed = _narrowed(function, node)
        values = [ranges.values.get(narrowed) for ranges in analyses] if narrowed else []
        return any(value and value.bits == 64 and not value.bounds.fits(32) for value in values)
    values = [ranges.values.get(node) for ranges in analyses]
    return (
        isinstance(node.op, _SUMS + _PRODUCTS)
        and _is_for_address(function, node)
        and any(
            value and value.bits == 32 and not value.pointer and not value.bounds.fits(32)
            for value in values
        )
    )


def _narrowed(function: Function, call: ast.Call) -> ast.expr | None:
    match call:
        case ast.Call(ast.Attribute(value, "to"), [dtype]):
            return value if builtin(function.source, dtype) == "int32" else None
    return None


def _is_for_address(function: Function, node: ast.AST) -> bool:
    """False inside the value that an access writes, its mask, and its `other`."""
    parent = function.source.parents[node]
    if isinstance(parent, ast.Call) and builtin(function.source, parent.func) in language.ACCESSES:
        return parent.args[:1] == [node]
    return isinstance(parent, ast.stmt) or _is_for_address(function, parent)


def _widened(function: Function, node: ast.expr, analyses: list[RangeAnalysis]) -> list[Edit]:
    """Casts the first operand that is no constant, so that all the steps after it are wide."""
    source, wide = function.source, function.spell("language.int64")

    def varies(operand: ast.expr) -> bool:
        return any(operand in ranges.values and ranges.values[operand].bits for ranges in analyses)

    match node:
        case ast.Call(_, [dtype]) if _narrowed(function, node):
            return [source.replace(dtype, wide)]
        case ast.BinOp(left, sign, right) if isinstance(sign, _SUMS + _PRODUCTS):
            operands = list(filter(varies, (left, right)))
            tensors = [operand for operand in operands if _is_tensor(function, operand)]
            return _widened(function, [*tensors, *operands][0], analyses)
    if isinstance(node, ast.Name | ast.Call | ast.Subscript) and _is_tensor(function, node):
        return [source.insert(source.end(node), f".to({wide})")]
    # An argument that equals 1 becomes a constant, with no `.to`.
    return source.wrap(node, f"{function.spell('language.cast')}(", f", {wide})")


def _is_tensor(function: Function, node: ast.AST) -> bool:
    if isinstance(node, ast.Name):
        found, chain = follow(function.source, node)
        return bool(chain) and isinstance(found, ast.expr) and _is_tensor(function, found)
    called = builtin(function.source, node.func) if isinstance(node, ast.Call) else ""
    if called in ("program_id", "arange", "load"):
        return True
    return any(_is_tensor(function, child) for child in ast.iter_child_nodes(node))


_Steps = frozenset[object]
_WIDE: _Steps = frozenset({"<wide>"})
"""A value in 64 bits that is the same as it was in 32."""
_KEPT = language.SAME_ELEMENTS | {"where", "make_block_ptr", "advance"}


class _Uses(Walker[_Steps]):
    """Looks for a hash of a widened value, which would no longer wrap as its author meant.

    A value is the set of the sums and products in it that are now wide. Those that lead to an
    address were never meant to wrap. Any other may have been.
    """

    def __init__(self, site: Site, widened: set[ast.BinOp | ast.Call]) -> None:
        super().__init__(site.workspace, site.function)
        self._widened = widened
        self._offsets = set(_WIDE)
        self._uses: list[tuple[Location, _Steps]] = []
        self.run(site.function, dict.fromkeys(site.function.parameters, frozenset()))

    def other_use(self) -> Location | None:
        return next((place for place, steps in self._uses if not steps <= self._offsets), None)

    def leaf(self, node: ast.expr) -> _Steps:
        return frozenset()

    def either(self, first: _Steps, second: _Steps) -> _Steps:
        return first | second

    def counter(self, loop: ast.For, start: _Steps, stop: _Steps, step: _Steps) -> _Steps:
        return start | stop | step

    def apply(self, operation: Operation[_Steps]) -> _Steps:
        node, name, operands = operation.node, operation.name, operation.operands
        steps = frozenset[object]().union(*operands)
        if node in self._widened or (steps and name in ("Add", "Sub", "Mult", "LShift")):
            return steps | (_WIDE if self._counts_elements(operation) else {self.identity(node)})
        is_cast = name in ("to", "cast")
        if name in _KEPT or (is_cast and ast.unparse(node).endswith(".int64)")):
            return steps
        if name in language.ACCESSES:
            self._offsets |= operands[0]
        self._uses.append((self.function.source.place(node), steps))
        is_other_type = is_cast or name in language.ACCESSES or name in language.TESTS
        return _WIDE if steps and not is_other_type else frozenset()

    def _counts_elements(self, operation: Operation[_Steps]) -> bool:
        """Whether it is a step of `pid * BLOCK + tl.arange(0, BLOCK)`, which is no hash."""
        lengths = set(map(ast.unparse, self.function.lengths))
        return any(
            (isinstance(side, ast.Name) and side.id in lengths)
            or (operation.name == "Add" and called_name(self.function.source, side) == "arange")
            for side in operation.nodes
        )
