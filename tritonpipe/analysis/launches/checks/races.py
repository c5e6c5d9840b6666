"""Two programs that write one place."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from tritonpipe.analysis.launches.accesses import Access
from tritonpipe.analysis.launches.analysis import ON_DATA, LaunchAnalysis
from tritonpipe.analysis.launches.forms import Form, Variable, between, equal, variables
from tritonpipe.analysis.launches.search import Point, Undecided, find
from tritonpipe.analysis.launches.witness import Witness, numbers
from tritonpipe.ir import Module, Operation, nested, user_location
from tritonpipe.ir.operations import polls
from tritonpipe.model.finding import Finding, Related

RULE = "write-race"


def write_race(analysis: LaunchAnalysis, access: Access) -> Finding | None:
    if access.kind != "store" or not analysis.tensor(access) or analysis.launch.programs == 1:
        return None
    if access.op in analysis.module.analysis(after_a_wait):
        return None
    sharing = analysis.sharing_storage(access)
    earlier = sharing[: sharing.index(access)]
    for other in sharing:
        if other.kind == "load" or (other.kind == "store" and other in earlier):
            continue
        if other.op in analysis.module.analysis(after_a_wait):
            continue
        for mine, theirs in _collisions(analysis, access, other):
            if _order_matters(analysis, (access, mine), (other, theirs)):
                first, second = analysis.confirm(access, mine), analysis.confirm(other, theirs)
                parts = race_parts(access.argument, first, second, analysis.updates(access))
                if other.op != access.op and (place := user_location(other.op)):
                    parts["related"] = [Related(place, f"the other {other.kind} is here")]
                if other.kind == "atomic":
                    parts["help"] = (
                        f"set {access.argument} before the launch: programs have no order"
                    )
                return analysis.finding(RULE, access.op, **parts)
    return None


def race_parts(argument: str, first: Witness, second: Witness, updates: bool) -> dict[str, Any]:
    """The parts of a finding."""
    programs = f"programs {numbers(first.program)} and {numbers(second.program)}"
    return {
        "message": f"several programs {'update' if updates else 'write'} one element of "
        f"{argument}, with no atomic or lock",
        "details": (
            f"{programs} both write element {first.offset:,}",
            "each may overwrite what the other added" if updates else "whichever comes last wins",
        ),
        "help": "use an atomic such as `tl.atomic_add`, or give each program a place of its own"
        if updates
        else "give each program a place of its own, or let only one of them store",
        "caret": "store",
        "data": {"argument": argument, **first.data, "other_program": list(second.program)},
    }


def after_a_wait(module: Module) -> set[Operation]:
    """The operations in or after a loop that polls memory, as one that takes a lock does."""
    loop = next((op for op in module.walk("scf.while") if any(map(polls, nested(op)))), None)
    if loop is None:
        return set()
    operations = module.walk()
    return set(operations[0 if module.walk("tt.call") else operations.index(loop) :])


def _collisions(
    analysis: LaunchAnalysis, access: Access, other: Access
) -> Iterator[tuple[Point, Point]]:
    """For each axis of the grid, two programs that differ on it and write one place."""
    mine = access.offset.unwrapped * access.itemsize
    theirs = other.offset.unwrapped * other.itemsize + analysis.distance(access, other)
    if mine.high < theirs.low or theirs.high < mine.low:
        return
    sizes = enumerate(analysis.launch.grid or ())
    ids = [analysis.values.algebra.program(axis, size) for axis, size in sizes if size > 1]
    known = [[form.unwrapped for form in one.happens] for one in (access, other)]
    copies: dict[Variable, Variable] = {}
    for v in variables([theirs, *known[1], *ids]):
        operands = tuple(operand.replaced(copies) for operand in v.operands)
        copies[v] = (
            v if v.kind == "argument" else Variable(v.kind, v.low, v.high, operands, v.source)
        )

    # The search can narrow the difference between the two programs far better than each alone.
    @cache
    def change_of(v: Variable) -> Form:
        return Variable("change", v.low - v.high, v.high - v.low, (copies[v].form - v.form,)).form

    def change(form: Form) -> Form:
        return sum((change_of(v) * c for v, c in form.terms), Form())

    # The search takes them in the order that they are made, and the highest digit decides most.
    for v, _ in sorted(theirs.terms, key=lambda term: -abs(term[1])):
        change_of(v)
    holds = analysis.values.algebra.holds
    facts = equal(change(theirs) + theirs - mine, 0)
    for v in (v for v in variables([mine, *known[0]]) if v in copies):
        if v.kind == "sum":
            facts += equal(change(v.form - v.operands[0]), 0)
        elif v.operands and v.kind != "floor":
            # It changes only if an operand does.
            moves = (
                holds(change(operand) * sign - 1) for operand in v.operands for sign in (1, -1)
            )
            most = sum(moves, Form()) * (v.high - v.low)
            facts += [most - change(v.form), most + change(v.form)]
    for form in known[1]:
        facts += between(change(form), -form.high, form.high) if form in known[0] else []
    facts += [*known[0], *(form.replaced(copies) for form in known[1])]
    is_known = not access.depends_on_data and not other.depends_on_data
    for id in ids:
        for sign in (1,) if other is access else (1, -1):
            try:
                point = find([change(id) * sign - 1, *facts], 200 if is_known else 20)
            except Undecided:
                if is_known:
                    raise
                point = Point()
            if point is not None and not is_known:
                raise Undecided(ON_DATA)
            if point is not None:
                own = Point((v, n) for v, n in point.items() if v not in set(copies.values()))
                yield (
                    own,
                    Point(
                        (v, point[duplicate])
                        for v, duplicate in copies.items()
                        if duplicate in point
                    ),
                )


def _order_matters(
    analysis: LaunchAnalysis, first: tuple[Access, Point], second: tuple[Access, Point]
) -> bool:
    """Programs that all store the same value, such as a flag, are right in any order."""
    for from_zero in (True, False):
        one, other, both = (
            analysis.outcome(runs, from_zero=from_zero)
            for runs in ([first], [second], [first, second])
        )
        if not (shared := one.keys() & other.keys() & both.keys()):
            raise Undecided("the emulator did not confirm that two programs meet")
        if any(not one[at] == other[at] == both[at] for at in shared):
            return True
        if not analysis.updates(first[0]) and second[0].kind == "store":
            break
    return False
