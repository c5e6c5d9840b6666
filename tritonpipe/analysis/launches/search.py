"""Finds values that meet conditions, or proves that there are none.

It narrows each variable's bounds until nothing changes, and then splits one. Addresses are nearly
always numbers in a mixed radix, on which that takes a few steps however large the bounds are.
"""

import operator
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from math import inf

from tritonpipe.analysis.launches.forms import Form, Kind, Variable, variables
from tritonpipe.model.intervals import Bound, Interval

Bounds = tuple[int, int]

_MAX_BOXES = 200
_MAX_ROUNDS = 12
_SPLIT_FIRST = ("change", "program", "trip", "argument", "loaded", "unknown", "lane")
_BITWISE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


class Undecided(Exception):
    """A question could not be answered. The text says why."""


class _Empty(Exception):
    pass


class Point(dict[Variable, int]):
    """Values of free variables. One that is left out is 0."""

    def __bool__(self) -> bool:
        return True

    @property
    def program(self) -> tuple[int, int, int]:
        ids = {v.source: value for v, value in self.items() if v.kind == "program"}
        return ids.get(0, 0), ids.get(1, 0), ids.get(2, 0)

    def of(self, form: Form) -> int:
        return self.bounds(form)[0]

    def bounds(self, form: Form, free: Sequence[str] = (), *, wraps: bool = True) -> Bounds:
        """What a form can be if the variables of some kinds take any value."""
        box = _Box()
        for variable in variables([form]):
            if variable.operands:
                operands = variable.operands[variable.kind == "wrap" and not wraps :]
                low, high = bounds_of_result(variable.kind, list(map(box.of, operands)))
                is_loose = low < high and variable.kind in ("sum", "wrap")
                box[variable] = (variable.low, variable.high) if is_loose else (low, high)
            elif variable.kind in free:
                box[variable] = variable.low, variable.high
            else:
                box[variable] = (self.get(variable, 0),) * 2
        return box.of(form)


def find(conditions: Sequence[Form], most_boxes: int = _MAX_BOXES) -> Point | None:
    """A point at which every condition holds: as a rule the first, in the order of programs.

    The first condition should be the question, and the rest what is known.
    """
    if (start := _narrowed(conditions)) is None:
        return None
    box, needed = start
    free = [v for v in box if v.kind in _SPLIT_FIRST]
    free.sort(key=lambda v: (_SPLIT_FIRST.index(v.kind), -v.source if v.kind == "program" else 0))

    def in_order(box: _Box) -> Variable | None:
        return next((v for v in free if box[v][0] < box[v][1]), None)

    def narrowest(box: _Box) -> Variable | None:
        undecided = (v for v in box if box[v][0] < box[v][1])
        return min(undecided, key=lambda v: box[v][1] - box[v][0], default=None)

    try:
        return _search(box, needed, in_order, most_boxes)
    except Undecided:
        return _search(box, needed, narrowest, most_boxes)


def highest(form: Form, conditions: Sequence[Form]) -> Point | None:
    """A point at which the form is as high as the conditions allow."""

    def last_where(is_possible: Callable[[list[Form]], object], high: int) -> int:
        low = max(form.low, -(1 << 61))
        limits = range(low, min(high, 1 << 61) + 1)
        return low - 1 + bisect_left(limits, True, key=lambda n: not is_possible(at_least(n)))

    def at_least(limit: int) -> list[Form]:
        return [form - limit, *conditions]

    # Narrowing alone is cheap, and its limit is nearly always reached.
    limit = last_where(_narrowed, form.high)
    return find(at_least(limit)) or find(at_least(last_where(find, limit)))


def bounds_of_result(kind: Kind, operands: Sequence[Bounds]) -> Bounds:
    """Exact where each operand has one value."""
    (low, high), (other_low, other_high) = operands[0], operands[-1]
    match kind:
        case "sum" | "change" | "wrap":
            return low, high
        case "holds":
            return int(low >= 0), int(high >= 0)
        case "floor":
            return low // other_low, high // other_low
        case "min":
            return min(low, other_low), min(high, other_high)
        case "max":
            return max(low, other_low), max(high, other_high)
        case "select":
            arms = operands[2 - high : 3 - low]
            return min(arm[0] for arm in arms), max(arm[1] for arm in arms)
        case "multiply":
            return _closed(Interval(low, high) * Interval(other_low, other_high))
        case "divide" if other_low == other_high == 0:
            return 0, 0
        case "divide":
            return _closed(Interval(low, high).truncdiv(Interval(other_low, other_high)))
    if low == high and other_low == other_high:
        return (_BITWISE[kind](low, other_low),) * 2
    if kind == "and" and max(low, other_low) >= 0:
        return _closed(Interval(low, high) & Interval(other_low, other_high))
    power = 1 << max(high, other_high, ~low, ~other_low).bit_length()
    return 0 if min(low, other_low) >= 0 else -power, power - 1


def _closed(interval: Interval) -> Bounds:
    return int(interval.low), int(interval.high)


class _Box(dict[Variable, Bounds]):
    """Bounds for each variable, in the order of their dependencies."""

    has_changed = False

    def of(self, form: Form) -> Bounds:
        low = high = form.constant
        for variable, coefficient in form.terms:
            least, most = self[variable]
            low += coefficient * (least if coefficient > 0 else most)
            high += coefficient * (most if coefficient > 0 else least)
        return low, high

    def narrow(self, conditions: Sequence[Form]) -> bool:
        """Drops values that cannot meet the conditions, and tells whether any are left."""
        derived = [variable for variable in self if variable.operands]
        try:
            for _ in range(_MAX_ROUNDS):
                self.has_changed = False
                for variable in derived:
                    operands = [self.of(operand) for operand in variable.operands]
                    self._limit(variable, *bounds_of_result(variable.kind, operands))
                for condition in conditions:
                    self._require(condition, 0, inf)
                for variable in reversed(derived):
                    self._narrow_operands(variable)
                if not self.has_changed:
                    break
        except _Empty:
            return False
        return True

    def _limit(self, variable: Variable, low: int, high: int) -> None:
        least, most = self[variable]
        if low > least or high < most:
            if low > most or high < least or low > high:
                raise _Empty
            self[variable], self.has_changed = (max(low, least), min(high, most)), True

    def _require(self, form: Form, low: Bound, high: Bound) -> None:
        least, most = self.of(form)
        if least > high or most < low:
            raise _Empty
        if low <= least and most <= high:
            return
        may_rise, may_fall = int(min(high, most)) - least, most - int(max(low, least))
        for variable, coefficient in form.terms:
            up, down = (may_rise, may_fall) if coefficient > 0 else (may_fall, may_rise)
            first, last = self[variable]
            self._limit(variable, last - down // abs(coefficient), first + up // abs(coefficient))

    def _narrow_operands(self, variable: Variable) -> None:
        (low, high), left, right = self[variable], variable.operands[0], variable.operands[-1]
        match variable.kind:
            case "sum" | "change" | "wrap":
                self._require(left, low, high)
            case "holds" if low == high:
                self._require(left, *((0, inf) if low else (-inf, -1)))
            case "floor" | "divide":
                least, most = self.of(right)
                if least > 0 and (variable.kind == "floor" or self.of(left)[0] >= 0):
                    self._require(left, low * least, (high + 1) * most - 1)
            case "select":
                truth, chosen, other = variable.operands
                for value, arm in ((1, chosen), (0, other)):
                    least, most = self.of(arm)
                    if self.of(truth) == (value, value):
                        self._require(arm, low, high)
                    elif least > high or most < low:
                        self._require(truth, 1 - value, 1 - value)
            case "min" | "max" | "multiply":
                for operand, other in ((left, right), (right, left)):
                    least, most = self.of(other)
                    if variable.kind == "min":
                        self._require(operand, low, high if least > high else inf)
                    elif variable.kind == "max":
                        self._require(operand, low if most < low else -inf, high)
                    elif least > 0 and low >= 0:
                        self._require(operand, -(-low // most), high // least)


def _narrowed(conditions: Sequence[Form]) -> tuple[_Box, list[Form]] | None:
    if any(condition.high < 0 for condition in conditions):
        return None
    needed = [condition for condition in dict.fromkeys(conditions) if condition.low < 0]
    box = _Box((variable, (variable.low, variable.high)) for variable in variables(needed))
    needed += list(_combinations(needed))
    return (box, needed) if box.narrow(needed) else None


def _combinations(conditions: Sequence[Form]) -> Iterator[Form]:
    """The first plus each other, scaled to cancel a variable. Bounds cannot see `a + b` as one."""
    question = dict(conditions[0].terms) if conditions else {}
    for known in conditions[1:]:
        opposed = [(abs(c), abs(question[v])) for v, c in known.terms if c * question.get(v, 0) < 0]
        if len(opposed) > 1:
            theirs, ours = max(opposed)
            yield conditions[0] * theirs + known * ours


def _search(
    start: _Box, conditions: list[Form], choose: Callable[[_Box], Variable | None], most_boxes: int
) -> Point | None:
    pending = [start]
    for _ in range(most_boxes):
        if not pending:
            return None
        if not (box := pending.pop()).narrow(conditions):
            continue
        if (variable := choose(box)) is None:
            # Narrowing may have run out of rounds just as it fixed the last variable.
            if box.narrow(conditions):
                return Point((v, low) for v, (low, _) in box.items() if not v.operands)
            continue
        pending += (_Box(box | {variable: part}) for part in reversed(_parts(*box[variable])))
    raise Undecided("its arithmetic is too complex")


def _parts(low: int, high: int) -> list[Bounds]:
    """The value nearest to 0, and then the rest in two."""
    middle = (low + high) // 2
    if low >= 0:
        parts = [(low, low), (low + 1, middle), (middle + 1, high)]
    elif high <= 0:
        parts = [(high, high), (middle + 1, high - 1), (low, middle)]
    else:
        parts = [(0, 0), (1, high), (low, -1)]
    return [(first, last) for first, last in parts if first <= last]
