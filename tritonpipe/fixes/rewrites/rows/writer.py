"""Writes an arrangement as the kernel's new body, with the user's own names and comments."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.source import Edit, Node, Unfixable, last_line
from tritonpipe.fixes.edits.sub_blocks import SubBlocks
from tritonpipe.fixes.rewrites.rows.expressions import BlockFacts
from tritonpipe.fixes.rewrites.rows.flow import Flow
from tritonpipe.fixes.rewrites.rows.reductions import Accumulator
from tritonpipe.fixes.rewrites.rows.steps import Item, Kind, Step, placements, steps_in, walk
from tritonpipe.fixes.rewrites.rows.text import Text, comment_after, comments_above

_SIMPLE = {ast.Name, ast.Constant, ast.Attribute}


@dataclass(frozen=True)
class _Scope:
    """How the steps of one pass are written."""

    names: dict[str, str] = field(default_factory=dict)
    """New names for the variables that would otherwise outlive a sub-block."""
    steps: frozenset[Step | None] = frozenset()
    is_first: bool = False
    is_peeled: bool = False


class Writer:
    def __init__(self, function: Function, found: BlockFacts, items: list[Item]) -> None:
        self._function, self._source, self._found = function, function.source, found
        self._items, self._flow = items, Flow(items, function.parameters)
        self._loop = SubBlocks.named(found.block, function)
        self._indent = self._source.indent(function.body[0])
        self._step = function.indent_step
        self._commented: set[ast.AST] = set()
        self._peeled_in: list[tuple[Step, ...]] = []
        self._started_early = dict(self._needed_after_branches())

    def _needed_after_branches(self) -> Iterator[tuple[Step, Accumulator]]:
        """What a run-time branch defines is gone after it, so these must start before theirs."""
        placed = list(placements(self._items))
        homes = {item.step: around for item, around in placed}
        for item, around in placed:
            for source in (one for found in self._flow.sources(item).values() for one in found):
                if not (source and source.reduction):
                    continue
                left = [outer.step for outer in homes[source] if outer not in around]
                if hiding := [head for head in left if head and not head.is_static]:
                    accumulator = Accumulator(self._function, self._found, source.reduction)
                    if hiding != [source.parents[-1]] or not accumulator.has_known_type:
                        reason = "a later pass needs this result outside its branch"
                        raise Unfixable(reason, self._source.place(source.reduction.call))
                    yield source, accumulator

    def summary(self, size: int) -> str:
        count = sum(item.step is None for item in walk(self._items))
        passes = "one pass" if count == 1 else f"{count} passes"
        return f"go through {self._found.block} in {passes} over sub-blocks of {size}"

    def edits(self, size: int) -> list[Edit]:
        source, body = self._source, self._function.body
        self._commented, self._peeled_in = set(), []
        at = next(at for at, item in enumerate(self._items) if _has_pass(item))
        lines = list(self._block(self._items[:at], _Scope()))
        lines += [""] * bool(lines) + [self._loop.definition(self._function, size)]
        lines += self._block(self._items[at:], _Scope())
        first = body[0].lineno - len(comments_above(source, body[0]))
        text = "".join(f"{line and self._indent}{line}\n" for line in _tidied(lines))
        start, end = source.line_start(first), source.line_start(last_line(body[-1]) + 1)
        return [Edit(source.path, start, end, text)]

    def _block(self, items: list[Item], scope: _Scope) -> Iterator[str]:
        for item in items:
            if item.step is None:
                yield from self._pass(item)
                continue
            step, text = item.step, self._text(item, scope)
            if not scope.is_first:
                yield from self._comments_once(step.statement)
            if step.reduction:
                accumulator = Accumulator(self._function, self._found, step.reduction)
                lines = accumulator.update(text, scope.is_peeled)
                if step.reduction.call is getattr(step.statement, "value", None):
                    lines[0] += comment_after(self._source, step.statement)
                for line in lines:
                    yield from self._lines(line, step.statement)
            elif item.blocks:
                yield from self._early_starts(item)
                yield from self._compound(item, text, scope)
            else:
                line = text.statement(step.statement) + comment_after(self._source, step.statement)
                yield from self._lines(line, step.statement)

    def _lines(self, text: str, statement: ast.stmt) -> list[str]:
        """A statement of several lines keeps its own layout."""
        first, *others = text.splitlines()
        return [first, *(line.removeprefix(self._source.indent(statement)) for line in others)]

    def _nested(self, items: list[Item], scope: _Scope) -> Iterator[str]:
        return (line and self._step + line for line in _tidied(list(self._block(items, scope)), 1))

    def _compound(self, item: Item, text: Text, scope: _Scope, word: str = "if") -> Iterator[str]:
        assert item.step is not None
        node, (body, *others) = item.step.statement, item.blocks
        assert isinstance(node, ast.If | ast.For | ast.While)
        subject = node.iter if isinstance(node, ast.For) else node.test
        head = _bracketed(text, subject)
        if isinstance(node, ast.For):
            head = f"for {text.part(node.target)} in {head}"
        elif isinstance(node, ast.While):
            head = f"while {head}"
        elif body:
            head = f"{word} {head}"
        else:
            head, body, others = f"{word} {_negated(text, subject)}", others[0], []
        yield from self._lines(f"{head}:{comment_after(self._source, subject)}", node)
        yield from self._nested(body, scope)
        match others:
            case [[Item(Step(ast.If() as inner)) as only]] if self._is_elif(
                inner
            ) and not self._early_starts(only):
                yield from self._comments_once(inner)
                yield from self._compound(only, self._text(only, scope), scope, "elif")
            case [[_, *_] as orelse] if isinstance(node, ast.If):
                yield from self._else(node)
                yield from self._nested(orelse, scope)

    def _early_starts(self, branch: Item) -> list[str]:
        own = (step for step in steps_in([branch]) if step in self._started_early)
        own = (step for step in own if step.parents[-1] is branch.step)
        return [line for step in own for line in self._started_early[step].start()]

    def _is_elif(self, node: ast.If) -> bool:
        return self._source.spelling(node).startswith("elif")

    def _comments_once(self, node: ast.stmt) -> list[str]:
        """A comment stays with the first piece of its statement."""
        is_new = node not in self._commented
        self._commented.add(node)
        return comments_above(self._source, node) if is_new else []

    def _else(self, node: ast.If) -> list[str]:
        """With the comments before it and beside it."""
        between = self._source.lines[last_line(node.body[-1]) : node.orelse[0].lineno - 1]
        lines = [line.strip() for line in between]
        end = next((at for at, line in enumerate(lines) if line.startswith("else")), None)
        return ["else:"] if end is None else lines[: end + 1]

    def _text(self, item: Item, scope: _Scope) -> Text:
        reads = {
            name: scope.names.get(name, name) if sources & scope.steps else name
            for name, sources in self._flow.sources(item).items()
        }
        return Text(self._function, self._found, self._loop, reads, scope.names, scope.is_first)

    def _pass(self, item: Item) -> Iterator[str]:
        steps = steps_in([item])
        unstarted = (step for step in steps if step not in self._started_early)
        reductions = [step.reduction for step in unstarted if step.reduction]
        accumulators = [Accumulator(self._function, self._found, one) for one in reductions]
        is_peeled = not all(accumulator.has_known_type for accumulator in accumulators)
        private = sorted({name for step in steps if not step.is_sink for name in step.writes})
        outer = [name for name in private if name in self._flow.before[item]]
        scope = _Scope(self._renamed("sub", outer), frozenset(steps), is_peeled=is_peeled)
        yield ""
        if is_peeled:
            first = replace(scope, names=self._renamed(self._prefix(steps), private), is_first=True)
            yield "# The first sub-block gives the result its type."
            yield from self._copies(item, first)
            yield from self._block(item.blocks[0], first)
        else:
            yield from (line for accumulator in accumulators for line in accumulator.start())
        yield self._loop.loop(self._loop.size if is_peeled else "0")
        yield from (self._step + line for line in self._copies(item, scope))
        yield from self._nested(item.blocks[0], scope)
        yield ""

    def _prefix(self, steps: list[Step]) -> str:
        """A loop would carry a name that is also assigned outside it, so each scope has its own."""
        parents = next(step.parents for step in steps if step.kind is Kind.REDUCTION)
        if parents not in self._peeled_in:
            self._peeled_in.append(parents)
        return f"first{self._peeled_in.index(parents) or ''}"

    def _renamed(self, prefix: str, names: list[str]) -> dict[str, str]:
        return {name: self._function.fresh_name(f"{prefix}_{name}") for name in names}

    def _copies(self, item: Item, scope: _Scope) -> list[str]:
        """A variable that the pass changes only in a branch or a loop starts from a copy."""
        reads = (read for inner in walk([item]) for read in self._flow.sources(inner).items())
        mixed = {name for name, sources in reads if sources & scope.steps and sources - scope.steps}
        return [f"{new} = {name}" for name, new in scope.names.items() if name in mixed]


def _has_pass(item: Item) -> bool:
    return any(inner.step is None for inner in walk([item]))


def _bracketed(text: Text, node: Node) -> str:
    spelled = text.part(node)
    is_open = "\n" in spelled and not isinstance(node, ast.Call)
    return f"({spelled})" if is_open else spelled


def _negated(text: Text, test: ast.expr) -> str:
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return _bracketed(text, operand)
        case ast.Name():
            return f"not {text.part(test)}"
        case ast.Compare(left, [ast.Eq()], [right]) if {type(left), type(right)} <= _SIMPLE:
            return f"{text.part(left)} != {text.part(right)}"
    return f"not ({text.part(test)})"


def _tidied(lines: list[str], depth: int = 0) -> list[str]:
    """Without two blank lines in a row, or one that opens a nested block or ends any."""
    before = ["" if depth else "def", *lines]
    kept = [line for line, previous in zip(lines, before, strict=False) if line or previous]
    return kept if kept[-1] else kept[:-1]
