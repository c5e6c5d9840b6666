"""The casts that a user wrote, among those in the frontend's IR, and the chains that they form."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tritonpipe.ir import (
    CASTS,
    Cast,
    Module,
    Operation,
    Shortcut,
    Value,
    cast_shortcut,
    producer,
    user_location,
    users,
)

_SPREADS = ("tt.splat", "tt.broadcast", "tt.expand_dims")
_RESHAPES = (*_SPREADS, "tt.reshape", "tt.trans")
_PROMOTIONS = ("extf", "extsi", "extui", "sitofp", "uitofp")
# These convert an operand to whatever type they need. Arithmetic only ever promotes one.
_CONVERTERS = ("tt.store", "tt.load", "tt.atomic_", "tt.descriptor_", "tt.make_tensor_", "scf.for")


class Chain(NamedTuple):
    first: Operation
    second: Operation
    shortcut: Shortcut


def written_chains(module: Module) -> Iterator[Chain]:
    """Pairs of the user's own casts, of which at least one is not needed."""
    calls = _Calls(module)
    for second in module.walk(*CASTS):
        *hops, value = calls.trail(second.operands[0])
        first = producer(value)
        if first is None or first.name not in CASTS:
            continue
        direct = cast_shortcut(first, second)
        if direct is None:
            continue
        if not (user_location(first) and user_location(second)) or _is_implicit(second, module):
            continue
        # If the first cast has other uses it must stay, so only a round trip saves a cast.
        if not direct.cast.name or all(len(users(hop)) == 1 for hop in (*hops, value)):
            yield Chain(first, second, direct)


class _Calls:
    """Follows a value back through calls, which the frontend has not inlined yet."""

    def __init__(self, module: Module) -> None:
        self._functions = {op.attributes["sym_name"].value: op for op in module.walk("tt.func")}
        self._calls: dict[str, list[Operation]] = defaultdict(list)
        for call in module.walk("tt.call"):
            self._calls[call.attributes["callee"].value].append(call)

    def trail(self, value: Value) -> list[Value]:
        """`value`, and what it was before each reshape, call and return that only passed it on."""
        values = [value]
        while (earlier := self._before(values[-1])) is not None and earlier not in values:
            values.append(earlier)
        return values

    def _before(self, value: Value) -> Value | None:
        op = producer(value)
        if op is None:
            return self._passed(value)
        if op.name == "tt.call":
            callee = self._functions[op.attributes["callee"].value]
            *_, last = callee.regions[0].blocks[0].operations
            position = list(op.results).index(value)
            return last.operands[position] if last.operation.name == "tt.return" else None
        return op.operands[0] if op.name in _RESHAPES else None

    def _passed(self, argument: Value) -> Value | None:
        """What the only call passes. With several, one of them may need the helper's cast."""
        block = argument.owner
        function = block.owner.operation
        if function.name != "tt.func" or block != function.regions[0].blocks[0]:
            return None
        calls = self._calls[function.attributes["sym_name"].value]
        return calls[0].operands[list(block.arguments).index(argument)] if len(calls) == 1 else None


def _is_implicit(op: Operation, module: Module) -> bool:
    """Whether the frontend made it for an operator, a store or an overflow check.

    It then comes just before the operation that wants it, and has that one's location.
    """
    cast = Cast.of(op)
    carriers = {op.result}
    for later in _same_expression(op, module):
        if carriers.isdisjoint(later.operands):
            continue
        by_way_of_fp32 = later.name in CASTS and cast.is_from_half
        if later.name in _SPREADS or later.name == "arith.bitcast":
            carriers.add(later.result)
        elif by_way_of_fp32 or later.name.startswith(_CONVERTERS):
            return True
        elif later.name.startswith("arith.") and later.name not in CASTS:
            return cast.name in _PROMOTIONS
    return False


def _same_expression(op: Operation, module: Module) -> Iterator[Operation]:
    """The operations that follow `op` for as long as they have its location."""
    following = module.analysis(_following)
    place = user_location(op)
    while (op := following.get(op)) is not None and user_location(op) == place:
        yield op


def _following(module: Module) -> dict[Operation, Operation]:
    return dict(pairwise(module.walk()))
