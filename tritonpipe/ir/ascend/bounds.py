"""The least and the greatest number that an integer of ttadapter may hold."""

from tritonpipe.ir.ascend.ranges import ranges
from tritonpipe.ir.bindings import Value
from tritonpipe.ir.module import Module
from tritonpipe.ir.value_flow import ValueFlow


def integer_bounds(module: Module, value: Value) -> tuple[int, int] | None:
    """Both ends are included. None for a value that is not an integer."""
    known = module.analysis(ranges).get(module.analysis(ValueFlow)[value])
    return None if known is None else (int(known.low), int(known.high))
