"""Reads a kernel's statements into steps, and says which of them need the block's lanes."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin
from tritonpipe.fixes.edits.syntax import assigned
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.rewrites.rows.axes import Axes
from tritonpipe.fixes.rewrites.rows.expressions import BlockFacts
from tritonpipe.fixes.rewrites.rows.parameters import parameters_of
from tritonpipe.fixes.rewrites.rows.steps import Item, Kind, Step, steps_in
from tritonpipe.fixes.rewrites.rows.values import LANE, Value, carried, merged_roots, untyped
from tritonpipe.model.kernel import Job

_MAX_DEPTH = 8


def read(
    workspace: Workspace, function: Function, block: str, jobs: Sequence[Job]
) -> tuple[list[Item], BlockFacts]:
    found, parameters = BlockFacts(block), dict(parameters_of(function, jobs))
    return Reader(workspace, function, found, parameters).block(function.body), found


class Reader(Axes):
    def __init__(
        self,
        workspace: Workspace,
        function: Function,
        found: BlockFacts,
        variables: dict[str, Value],
        depth: int = 0,
    ) -> None:
        super().__init__(function, found, variables)
        self._workspace, self._depth = workspace, depth
        self._parents: tuple[Step, ...] = ()
        self.returned: list[Value] = []

    def block(self, statements: list[ast.stmt]) -> list[Item]:
        return [item for statement in statements for item in self._statement(statement)]

    def _statement(self, statement: ast.stmt) -> Iterator[Item]:
        self.step, self.taken_out = Step(statement, self._parents), []
        taken_out = self.taken_out
        if isinstance(statement, ast.If):
            item = self._branch(statement)
        elif isinstance(statement, ast.For | ast.While):
            item = self._loop(statement)
        else:
            item = Item(self._simple(statement))
        yield from taken_out
        # A reduction that is a whole statement's value has taken its place.
        last = taken_out[-1].step if taken_out else None
        if not (last and item.step and last.writes == item.step.writes):
            yield item

    def _simple(self, statement: ast.stmt) -> Step:
        results: list[Value] = []
        match statement:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(members)):
                results = list(map(self.value, members))
                if len({result.in_pass for result in results}) > 1:
                    raise self.refuse(statement, "this assigns lanes and other values at once")
                for target, result in zip(targets, results, strict=False):
                    self._assign(target, result)
            case ast.Assign([ast.Tuple([best, index])], ast.Call() as call) if self.pair_of(call):
                results = [self.value(call)]
                self._assign(index, results[0])
                number = self.found.symbols.of(best, results[0].number)
                self._assign(best, untyped(replace(results[0], number=number, is_index=False)))
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, result := self.value(value))
                results = [result]
            case ast.AugAssign(target, op, value):
                results = [self.binary(statement, op, self.value(target), self.value(value))]
                self._assign(target, results[0])
            case ast.Expr(value):
                results = [self.value(value)]
            case ast.Assert(test):
                results = [self.value(test)]
            case ast.Return(value):
                self.step.is_fence = True
                self.returned += [self.value(value)] if value else []
            case ast.Pass():
                pass
            case _:
                raise self.refuse(statement, "fix cannot follow the block through this statement")
        step = self._finished()
        if any(result.in_pass for result in results):
            if step.writes and step.has_effect:
                raise self.refuse(statement, "this has an effect, so it cannot be computed again")
            step.kind = Kind.LANES if step.writes else Kind.OUTPUT
        return step

    def _finished(self) -> Step:
        """The step at hand, now ordered after the reductions that were taken out of it."""
        step = self.step
        step.order = Step(step.statement, ()).order
        names = (node for node in ast.walk(step.statement) if node in self.found.spellings)
        for node in (node for node in names if isinstance(node, ast.Attribute)):
            # The dtype is spelled by its pointer, unless the step reads the lanes as well.
            if isinstance(node.value, ast.Name) and not self._is_in_pass(step.statement):
                step.reads.discard(node.value.id)
        return step

    def _is_in_pass(self, statement: ast.stmt) -> bool:
        parts = (self.found.values.get(node) for node in ast.iter_child_nodes(statement))
        return any(part and part.in_pass for part in parts)

    def _assign(self, target: ast.expr, value: Value) -> None:
        if not isinstance(target, ast.Name):
            raise self.refuse(target, "fix cannot follow the block through this assignment")
        self.step.writes.add(target.id)
        self.found.values[target] = value
        # Triton turns a number into a tensor when it is assigned with no annotation.
        is_constexpr = isinstance(self.step.statement, ast.AnnAssign) and value.is_static
        self.variables[target.id] = replace(value, is_static=is_constexpr)

    def _nested(self, head: Step, statements: list[ast.stmt]) -> list[Item]:
        self._parents += (head,)
        items = self.block(statements)
        self._parents = self._parents[:-1]
        return items

    def _branch(self, statement: ast.If) -> Item:
        test = self.value(statement.test)
        if test.is_wide:
            raise self.refuse(statement, "this test is on a whole block")
        head, before = self._finished(), self.variables
        head.kind, head.is_static = Kind.BRANCH, test.is_static
        blocks, outcomes = [], []
        for body in (statement.body, statement.orelse):
            self.variables = dict(before)
            blocks.append(self._nested(head, body))
            if not (body and isinstance(body[-1], ast.Return)):
                outcomes.append(self.variables)
        first, second = (outcomes * 2)[:2] or (before, before)
        self.variables = first | second
        for name in first.keys() & second.keys():
            if first[name] is not second[name]:
                self.variables[name] = self.either(statement, test, first[name], second[name])
        return Item(head, tuple(blocks))

    def _loop(self, loop: ast.For | ast.While) -> Item:
        head, before, outer = self.step, dict(self.variables), self.carried
        head.kind, head.trip = Kind.LOOP, f"<trip {head.order}>"
        counter = self._counter(loop, head) if isinstance(loop, ast.For) else None
        changed = before.keys() & _assigned(loop)
        self.variables |= {name: self._at_trip(loop, head, name) for name in changed}
        if isinstance(loop, ast.While):
            self.is_conditional = True
            self.value(loop.test)
            self.is_conditional = False
        elif counter:
            self._assign(loop.target, counter)
        self._finished()
        self.carried = outer if head.is_static else outer | changed
        body = self._nested(head, loop.body)
        self.carried = outer
        for name in changed:
            first, last = before[name], self.variables[name]
            if (first.shape, first.in_pass) != (last.shape, last.in_pass) or loop.orelse:
                raise self.refuse(loop, f"this loop changes the shape of `{name}`")
            if merged_roots(first, last) != first.roots:
                raise self.refuse(loop, f"this loop points `{name}` at another tensor")
            number = self.found.symbols.of(loop, first.number, last.number)
            self.variables[name] = replace(
                carried(first, number, head.is_static),
                is_index=first.is_index and last.is_index,
                is_uneven=first.is_uneven or last.is_uneven,
            )
        return Item(head, (body,))

    def _counter(self, loop: ast.For, head: Step) -> Value:
        call = loop.iter
        name = isinstance(call, ast.Call) and (
            builtin(self.function.source, call.func) or ast.unparse(call.func)
        )
        if not isinstance(call, ast.Call) or name not in ("range", "static_range"):
            raise self.refuse(loop, "this loop is not over a range")
        head.is_static = name == "static_range"
        limits = [self.value(limit).number for limit in call.args[:3]]
        options = [self.value(keyword.value).number for keyword in call.keywords]
        start = limits[0] if len(limits) > 1 else Polynomial.of(0)
        stride = limits[2] if len(limits) > 2 else Polynomial.of(1)
        if any(keyword.arg in ("arg2", "step") for keyword in call.keywords):
            return Value(self.found.symbols.of(loop, Polynomial.of(head.trip), *limits, *options))
        return Value(start + Polynomial.of(head.trip) * stride, is_index=True)

    def _at_trip(self, loop: ast.For | ast.While, head: Step, name: str) -> Value:
        """A carried variable. One that only grows by a fixed amount keeps a known value."""
        value, trip = self.variables[name], Polynomial.of(head.trip)
        lanes = [Polynomial.of(LANE)] if value.is_wide else []
        number = self.found.symbols.of((loop, name), value.number, trip, *lanes)
        for statement in loop.body:
            match statement:
                case ast.AugAssign(ast.Name(target), ast.Add(), ast.Name(amount)) if (
                    target == name
                    and value.is_index
                    and _assigned(loop).count(name) == 1
                    and amount in self.variables.keys() - set(_assigned(loop))
                ):
                    number = value.number + trip * self.variables[amount].number
        return carried(value, number, head.is_static)

    def helper(self, node: ast.Call) -> Value:
        name = ast.unparse(node.func)
        helper = self.function.helper_called(self._workspace, node)
        if helper is None or self._depth == _MAX_DEPTH:
            raise self.refuse(node, f"`{name}` is not known to be element-wise")
        given = {name: self.value(value) for name, value in helper.arguments_of(node).items()}
        found = BlockFacts("", self.found.size, self.found.symbols)
        reader = Reader(self._workspace, helper, found, {}, self._depth + 1)
        defaults = {name: reader.value(value) for name, value in helper.defaults.items()}
        reader.variables = defaults | given
        steps = steps_in(reader.block(helper.body))
        for step in steps:
            if (
                step.accesses
                or (step.is_sink and step.writes)
                or found.sizes
                or not reader.returned
            ):
                reason = f"the helper `{name}` uses memory or the whole block"
                raise self.refuse(node, f"{reason}: move its code into the kernel")
        result, *others = reader.returned
        call = self.elementwise(node, name, [replace(value, shape=()) for value in given.values()])
        for other in others:
            result = self.either(node, call, result, other)
        # The helper spells its dtypes and lengths in names of its own.
        return replace(result, dtype="", in_pass=call.in_pass, is_static=False)


def _assigned(node: ast.AST) -> list[str]:
    return [name.id for name in assigned(node)]
