"""How often loops run."""

from math import prod

from tritonpipe.ir.bindings import Operation
from tritonpipe.ir.operations import ancestors, constant

LOOPS = ("scf.for", "scf.while")
_ASSUMED_TRIPS = 32


def trip_count(loop: Operation) -> int | None:
    """None unless the bounds and the step are all constants."""
    if loop.name != "scf.for":
        return None
    start, end, step = (constant(operand) for operand in loop.operands[:3])
    if start is None or end is None or not step:
        return None
    return len(range(int(start), int(end), int(step)))


def estimated_runs(op: Operation) -> int:
    """How often a program runs `op`, or a loop's body. Good for ranking findings and no more."""
    loops = (outer for outer in (op, *ancestors(op)) if outer.name in LOOPS)
    return prod(trip_count(loop) or _ASSUMED_TRIPS for loop in loops)
