"""A loop's values in terms of its iteration number, so that none is unrolled."""

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from tritonpipe.analysis.launches.forms import Form, Variable, conditions, variables
from tritonpipe.analysis.launches.symbols import Index, Number, Pointer, Scope, Symbol
from tritonpipe.ir import INDUCTION, Node, Operation, mlir, nested

if TYPE_CHECKING:
    from tritonpipe.analysis.launches.values import Values

_MAX_TRIPS = 1 << 31


class Loops:
    def __init__(self, values: "Values") -> None:
        self._values = values
        self._inside = cache(lambda loop: set(nested(loop)))
        self._trips: dict[tuple[Operation, Scope], Form] = {}

    def trimmed(self, scope: Scope, node: Node) -> Scope:
        """Less the loops that the value is not in."""
        while scope and (loop := scope[-1]).name != "tt.call":
            if _is_argument(node) if node.op == loop else node.op in self._inside(loop):
                break
            scope = scope[:-1]
        return scope

    def trip(self, loop: Operation, scope: Scope) -> Form:
        if (loop, scope) not in self._trips:
            most = self._count(loop, scope).high if loop.name == "scf.for" else _MAX_TRIPS
            variable = Variable("trip", 0, min(most, _MAX_TRIPS) - 1, (), loop, scope)
            self._trips[loop, scope] = variable.form if most > 1 else Form()
        return self._trips[loop, scope]

    def running(self, loop: Operation, scope: Scope) -> list[Form]:
        """What holds in its body. For a `while`, earlier trips are taken to have gone on."""
        values = self._values
        if loop.name == "scf.for":
            counter = values.flow[loop.regions[0].blocks[0].arguments[0]]
            stop = values.signed(values.operands(loop)[1], (), scope)
            return [stop - 1 - values.number(counter, (), scope).form]
        test = values.operands(list(loop.regions[0].blocks[0].operations)[-1])[0]
        known = conditions(values.number(test, (), scope).form)
        # Otherwise the loop would seem to start again where its counter wraps.
        wraps = [v.form - v.operands[1] for v in variables(known) if v.kind == "wrap"]
        return [*(form.unwrapped for form in known), *wraps, *(-form for form in wraps)]

    def value(self, node: Node, index: Index, scope: Scope) -> Symbol | None:
        """A counter, a carried value or a result."""
        loop, values = node.op, self._values
        is_measuring = scope[-1:] == (loop,)
        if node.kind == INDUCTION:
            if is_measuring:
                return None
            start, step = (values.signed(source, (), scope) for source in node.inputs)
            form = start + values.algebra.multiply(self.trip(loop, scope), step)
            first = values.number(node.inputs[0], (), scope)
            return Number(form, "counter", node, (first,))
        if len(node.inputs) == 1:
            return values.of(node.inputs[0], index, scope) if _is_argument(node) else None
        if is_measuring:
            return _placeholder(values.of(node.inputs[0], index, scope), scope)
        if _is_argument(node):
            return self._after(self.trip(loop, scope), node, index, scope)
        carried = values.flow[loop.regions[0].blocks[0].arguments[node.value.result_number + 1]]
        return self._after(self._count(loop, scope), carried, index, scope)

    def _count(self, loop: Operation, scope: Scope) -> Form:
        algebra, bounds = self._values.algebra, self._values.operands(loop)[:3]
        start, stop, step = (self._values.signed(bound, (), scope) for bound in bounds)
        step = algebra.maximum(step, Form(1))
        return algebra.divide(algebra.maximum(stop - start, Form()) + step - 1, step)[0]

    def _after(self, trips: Form, node: Node, index: Index, scope: Scope) -> Symbol | None:
        """A carried value after so many trips, if each of them adds the same."""
        values, loop, inner = self._values, node.op, (*scope, node.op)
        first = values.of(node.inputs[0], index, scope)
        if trips == Form():
            return first
        before, after = values.of(node, index, inner), values.of(node.inputs[1], index, inner)
        if _fixed_part(before) != _fixed_part(after):
            return None
        pairs = zip(_moving_parts(before), _moving_parts(after), strict=True)
        steps = [later - earlier for earlier, later in pairs]
        if any(loop in variable.scope for variable in variables(steps)):
            return self._moved_unevenly(first, node, scope)
        moves = (values.algebra.multiply(trips, step) for step in steps)
        forms = list(map(Form.__add__, _moving_parts(first), moves))
        if isinstance(first, Pointer):
            return replace(first, bytes=forms[0], offsets=tuple(forms[1:]))
        return Number(forms[0], "addi", node.inputs[1], (first,))

    def _moved_unevenly(self, first: Symbol, node: Node, scope: Scope) -> Symbol | None:
        """A pointer still points into the same tensor."""
        return _placeholder(first, scope, node) if isinstance(first, Pointer) else None


def _is_argument(node: Node) -> bool:
    return isinstance(node.value.owner, mlir.Block)


def _placeholder(like: Symbol, scope: Scope, source: Node | None = None) -> Symbol:
    far = 1 << 62
    forms = [Variable("unknown", -far, far, (), source, scope).form for _ in _moving_parts(like)]
    if isinstance(like, Pointer):
        return replace(like, bytes=forms[0], offsets=tuple(forms[1:]))
    return Number(forms[0])


def _moving_parts(symbol: Symbol) -> tuple[Form, ...]:
    return (symbol.form,) if isinstance(symbol, Number) else (symbol.bytes, *symbol.offsets)


def _fixed_part(symbol: Symbol) -> object:
    return isinstance(symbol, Pointer) and (symbol.argument, symbol.shape, symbol.strides)
