"""Replaces the `% M` that keeps a tile's loads inside their tensor by a mask.

The lanes that wrap then load something else. That is harmless if no other lane depends on them,
and every store that they reach leaves them out.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.analysis.scopes import alternatives
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.functions import Function, keyword_added
from tritonpipe.fixes.edits.imports import builtin
from tritonpipe.fixes.edits.source import Edit, Node, Unfixable, last_line
from tritonpipe.fixes.edits.syntax import names_in
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.rewrites.rows.blocks import blocks_of
from tritonpipe.fixes.rewrites.rows.calls import Call
from tritonpipe.fixes.rewrites.rows.flow import Flow
from tritonpipe.fixes.rewrites.rows.reader import read
from tritonpipe.fixes.rewrites.rows.steps import Kind, Step, steps_in, walk
from tritonpipe.fixes.rewrites.rows.values import LANE


@dataclass(frozen=True)
class _Wrap:
    node: ast.BinOp
    edits: list[Edit]
    masks: dict[ast.Call, str]
    """What each load's mask must now include."""


def masked(site: Site) -> Iterator[Proposal]:
    """Raises `Unfixable` to say why a wrap that feeds a load must stay."""
    function, wraps, refusals = site.function, [], []
    for node in ast.walk(function.node):
        if (
            isinstance(node, ast.BinOp)
            and isinstance(node.op, ast.Mod)
            and isinstance(node.right, ast.Name)
        ):
            try:
                wraps += list(_analyzed(site, node))
            except Unfixable as refusal:
                refusals.append(refusal)
    if wraps:
        masks: dict[ast.Call, list[str]] = {}
        for call, mask in (entry for wrap in wraps for entry in wrap.masks.items()):
            masks.setdefault(call, []).append(mask)
        edits = [edit for wrap in wraps for edit in wrap.edits]
        edits += (edit for entry in masks.items() for edit in _with_mask(function, *entry))
        names = " and ".join(f"`% {ast.unparse(wrap.node.right)}`" for wrap in wraps)
        yield Proposal(f"mask the loads in place of {names}", edits, site.jobs)
    slow = site.findings(["discrete-access"])
    if refusals and any(found.data.get("kind") == "wrap-around" for found in slow):
        raise refusals[0]


def _analyzed(site: Site, node: ast.BinOp) -> Iterator[_Wrap]:
    """Nothing for a `%` that is not on a range, or that reaches no load."""
    unread = []
    for block in blocks_of(site.function, site.jobs):
        try:
            analysis = _WrapAnalysis(site, block, node)
        except Unfixable as refusal:
            # It counts only if the `%` turns out to be on no other axis.
            unread.append(refusal)
            continue
        if analysis.is_on_lanes and (wrap := analysis.wrap()).masks:
            yield wrap
        if analysis.is_on_lanes or analysis.is_on_scalar:
            return
    if unread:
        raise unread[0]


class _WrapAnalysis:
    def __init__(self, site: Site, block: str, node: ast.BinOp) -> None:
        self._function, self._source, self._node = site.function, site.function.source, node
        self._body, found = read(site.workspace, site.function, block, site.every_job)
        self._values = found.values
        index, size = (self._values.get(side) for side in (node.left, node.right))
        self.is_on_scalar = bool(index and not index.shape)
        self.is_on_lanes = bool(index and size and index.shape == (LANE,) and not size.shape)

    def _refuse(self, node: Node, reason: str) -> Unfixable:
        wrap = f"`% {ast.unparse(self._node.right)}`"
        return Unfixable(f"a mask cannot replace {wrap}: {reason}", self._source.place(node))

    def wrap(self) -> _Wrap:
        node = self._node
        first = self._values[node.left].number - Polynomial.of(LANE)
        if LANE in first.inputs or any(times < 0 for _, times in first.terms):
            raise self._refuse(node, "its index is not a range from a tile's start")
        own = next(step for step in steps_in(self._body) if node in _nodes(step))
        names = self._reached(own)
        index, edits = self._dropped(own)
        masks = {}
        for step in steps_in(self._body):
            if step is not own and not step.reads & names:
                continue
            if step.kind is Kind.REDUCTION or (step.is_sink and not step.has_effect):
                raise self._refuse(step.statement, "this uses the elements that wrap around")
            for access in step.accesses:
                assert isinstance(access.node, ast.Call)
                bounds = access.mask.bounds if access.mask else ()
                is_masked = self._values[node.right].number - first in bounds
                if access.writes and not is_masked:
                    raise self._refuse(access.node, "this stores the elements that wrap around")
                if access.writes and not _is_placed_by(access.pointer.number, first):
                    reason = "a negative index wraps too, and this would store its element"
                    raise self._refuse(access.node, reason)
                used = set(ast.walk(access.node))
                is_reached = node in used or any(getattr(part, "id", "") in names for part in used)
                if is_reached and access.pointer.is_wide and not is_masked:
                    axes = ", ".join(
                        ":" if axis == LANE else "None" for axis in access.pointer.shape
                    )
                    subscript = "" if axes == ":" else f"[{axes}]"
                    masks[access.node] = f"{index}{subscript} < {ast.unparse(node.right)}"
        return _Wrap(node, edits, masks)

    def _reached(self, own: Step) -> set[str]:
        """The variables that the wrapped index flows into."""
        names, size = set(own.writes), -1
        while size != len(names):
            size = len(names)
            steps = (step for step in steps_in(self._body) if step.reads & names)
            names |= {name for step in steps for name in step.writes}
        flow = Flow(self._body, self._function.parameters)
        for loop in (item for item in walk(self._body) if item.step in own.parents):
            carried = names & flow.before[loop].keys()
            if loop.step and loop.step.kind is Kind.LOOP and carried:
                raise self._refuse(self._node, f"`{min(carried)}` mixes the tiles of several trips")
        return names

    def _dropped(self, own: Step) -> tuple[str, list[Edit]]:
        """The variable that holds the index once the `%` is gone, and the edits that drop it."""
        node, source, statement = self._node, self._source, own.statement
        target = statement.targets[0] if isinstance(statement, ast.Assign) else None
        holds = isinstance(target, ast.Name) and self._values[target] == self._values[node]
        index = node.left if isinstance(node.left, ast.Name) else target if holds else None
        if not isinstance(index, ast.Name):
            raise self._refuse(node, "its index has no variable of its own to compare")
        if index is target and any(parent.kind is Kind.BRANCH for parent in own.parents):
            raise self._refuse(node, f"`{index.id}` is assigned only in a branch")
        for name in (index.id, ast.unparse(node.right)):
            if self._function.binding_count(name) > 1:
                raise self._refuse(node, f"`{name}` is assigned more than once")
        is_copy = (
            isinstance(statement, ast.Assign) and statement.value is node and index is node.left
        )
        if (
            is_copy
            and isinstance(target, ast.Name)
            and self._function.binding_count(target.id) == 1
        ):
            uses = names_in(self._function.node)
            renamed = [use for use in uses if use.id == target.id and use is not target]
            if source.stands_alone(statement) and not own.parents:
                removal = source.remove_lines(statement.lineno, last_line(statement))
                return index.id, [removal, *(source.replace(use, index.id) for use in renamed)]
        is_bare = isinstance(source.parents[node], ast.Assign | ast.Call) or index is node.left
        text = source.spelling(node.left)
        return index.id, [
            source.replace(node, text if is_bare and "\n" not in text else f"({text})")
        ]


def _is_placed_by(address: Polynomial, first: Polynomial) -> bool:
    """Whether the tile's start moves the address, so that a negative one leaves the tensor."""
    moves = (first * address.factor_of(LANE)).terms
    return LANE in address.inputs and (
        not first.terms or (bool(moves) and {move for move in moves if move[0]} <= address.terms)
    )


def _nodes(step: Step) -> set[ast.AST]:
    return set() if step.kind in (Kind.BRANCH, Kind.LOOP) else set(ast.walk(step.statement))


def _may_be_none(function: Function, node: ast.expr | None) -> bool:
    match node:
        case ast.IfExp(_, first, second):
            return _may_be_none(function, first) or _may_be_none(function, second)
        case ast.Name(name):
            source = function.source
            values = alternatives(source, node)
            earlier = (one for one in values if one and source.end(one) <= source.start(node))
            return name in function.parameters or any(
                _may_be_none(function, one) for one in earlier
            )
    return isinstance(node, ast.Constant) and node.value is None


def _with_mask(function: Function, load: ast.Call, tests: list[str]) -> list[Edit]:
    source = function.source
    is_plain = builtin(source, load.func) == "load" and len(load.args) > 0
    if not is_plain or any(keyword.arg == "boundary_check" for keyword in load.keywords):
        raise Unfixable("this load takes no mask", source.place(load))
    mask = Call(load, "load", load.args).get(1, "mask")
    tests = list(dict.fromkeys(tests))
    joined = " & ".join(f"({test})" for test in tests)
    if mask is None:
        text = tests[0] if len(tests) == 1 else joined
        return [keyword_added(source, load, "mask", f"{text}, other=0.0")]
    if _may_be_none(function, mask):
        raise Unfixable("this load's mask may be None", source.place(load))
    is_and = isinstance(mask, ast.BinOp) and isinstance(mask.op, ast.BitAnd)
    if is_and or isinstance(mask, ast.Name | ast.Subscript):
        return [source.insert(source.start(mask), f"{joined} & ")]
    return source.wrap(mask, f"{joined} & (", ")")
