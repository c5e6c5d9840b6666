"""Accesses outside their tensor."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from tritonpipe.analysis.launches.accesses import Access, Axis
from tritonpipe.analysis.launches.analysis import LaunchAnalysis
from tritonpipe.analysis.launches.checks.overflow import offset_overflow
from tritonpipe.analysis.launches.checks.strides import ignored_strides
from tritonpipe.analysis.launches.checks.views import Row, rows
from tritonpipe.analysis.launches.forms import Form, equal
from tritonpipe.analysis.launches.search import Point, Undecided, highest
from tritonpipe.analysis.launches.witness import Witness
from tritonpipe.ir import Value, users
from tritonpipe.model.finding import Finding

RULE = "out-of-bounds"
VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}
ON_PURPOSE = "it leaves a view but stays in its storage, which may be meant"
_STEPS_TO_A_WHERE = 4


def out_of_bounds(analysis: LaunchAnalysis, access: Access) -> Finding | None:
    if analysis.tensor(access) is None:
        raise Undecided("it is not known which tensor it reaches")
    if root_cause(analysis, access):
        return None
    undecided = None
    for attempt in _attempts(analysis, access):
        try:
            if found := attempt():
                return found
        except Undecided as error:
            undecided = undecided or error
    if undecided:
        raise undecided
    return None


def root_cause(analysis: LaunchAnalysis, access: Access) -> Finding | None:
    """The finding of another rule that says why the access is out of bounds."""
    for check in (offset_overflow, ignored_strides):
        with suppress(Undecided):
            if found := analysis.once(check, access):
                return found
    return None


def storage_around(analysis: LaunchAnalysis, access: Access) -> tuple[int, int]:
    """The first offset that lies in its allocation, and the first after it."""
    tensor = analysis.launch.tensors[access.argument]
    start = tensor.offset * tensor.itemsize
    return -(start // access.itemsize), (tensor.storage_bytes - start) // access.itemsize


def beyond_storage(analysis: LaunchAnalysis, access: Access) -> tuple[Form, Form]:
    """The conditions for lying before its allocation, and after it."""
    first, stop = storage_around(analysis, access)
    return first - 1 - access.offset, access.offset - stop


def in_storage(access: Access) -> str:
    return f"{access.argument} is a view, and this is other data in its storage"


def outside(kind: str, argument: str, witness: Witness, extent: int) -> dict[str, Any]:
    """The parts of a finding that any access outside a tensor has."""
    where = f"{witness.who} is at element {witness.offset:,}, and the tensor has {extent:,}"
    return {
        "message": f"this {kind} {VERBS[kind]} outside {argument}",
        "details": (where,),
        "help": "mask the access, or correct its offsets",
        "caret": "" if kind == "atomic" else kind,
        "data": {"argument": argument, **witness.data, "extent": extent},
    }


def _attempts(analysis: LaunchAnalysis, access: Access) -> Iterator[Callable[[], Finding | None]]:
    for number, axis in enumerate(access.axes):
        if not axis.is_checked:
            yield partial(_past_an_axis, analysis, access, number, axis)
    whole = Row(access.offset, analysis.extent(access))
    before, after = beyond_storage(analysis, access)
    yield partial(_past_an_end, analysis, access, -1 - access.offset, before, None)
    yield partial(_past_an_end, analysis, access, access.offset - whole.length, after, whole)
    for row in rows(analysis, access):
        yield partial(_past_an_end, analysis, access, row.position - row.length, Form(-1), row)


def _past_an_axis(
    analysis: LaunchAnalysis, access: Access, number: int, axis: Axis
) -> Finding | None:
    """Only a block that lies across the edge. Some kernels state a shape that they do not mean."""
    first = axis.position - access.lanes[number]
    point = analysis.find(access, axis.position - axis.size, axis.size - 1 - first)
    point = point or analysis.find(access, -1 - axis.position, first + access.block[number] - 1)
    if point is None:
        return None
    witness, size, width = (
        analysis.confirm(access, point),
        point.of(axis.size),
        access.block[number],
    )
    parts = outside(access.kind, access.argument, witness, analysis.extent(access))
    checked = tuple(at for at, other in enumerate(access.axes) if other.is_checked or at == number)
    padding = ', padding_option="zero"' if access.kind == "load" else ""
    parts["details"] = (
        f"the block is {width:,} wide on an axis of {size:,}, with no boundary_check on it",
        f"{witness.who} is at index {point.of(axis.position):,} of axis {number}",
    )
    parts["help"] = f"pass `boundary_check={checked}{padding}`"
    parts["data"] |= {"axis": number, "size": size}
    return analysis.finding(RULE, access.op, **parts)


def _past_an_end(
    analysis: LaunchAnalysis, access: Access, past_view: Form, past_storage: Form, row: Row | None
) -> Finding | None:
    if (point := analysis.find(access, past_view)) is None:
        return None
    is_in_storage = analysis.find(access, past_storage) is None
    if is_in_storage and not (row and _is_ragged_end(analysis, access, row)):
        raise Undecided(ON_PURPOSE)
    witness = analysis.confirm(access, point)
    parts = outside(access.kind, access.argument, witness, analysis.extent(access))
    if row and row.length != analysis.extent(access):
        at = point.of(row.position)
        parts["details"] = (f"{witness.who} is at element {at:,} of a row of {row.length:,}",)
    if is_in_storage:
        parts["details"] += (in_storage(access),)
    if access.kind == "load" and _is_discarded(analysis, access, point):
        parts["details"] += ("tl.where does not guard a load: it only drops what was read",)
        parts["help"] = "put the condition in the load's `mask`, as a range such as `i >= 1`"
    elif access.mask:
        parts["help"] = "the mask lets this lane through: correct its bound, or the offsets"
    elif access.axes:
        parts["help"] = "correct the shape, the strides or the base that describe the tensor"
    return analysis.finding(RULE, access.op, **parts)


def is_copies_of_view(reach: int, length: int) -> bool:
    """Whether an access covers whole copies of a view, as from one layer of a cache to all."""
    return length > 0 and reach % length == 0


def _is_ragged_end(analysis: LaunchAnalysis, access: Access, row: Row) -> bool:
    """Whether it covers the view from its start, and leaves it only to fill up a last block."""
    first_lane = [zero for lane in access.lanes for zero in equal(lane, 0)]
    if analysis.find(access, row.position - row.length, *first_lane) is not None:
        return False
    if analysis.find(access, *equal(row.position, 0)) is None:
        return False
    last = highest(row.position, access.happens)
    return last is not None and not is_copies_of_view(last.of(row.position) + 1, row.length)


def _is_discarded(analysis: LaunchAnalysis, access: Access, point: Point) -> bool:
    """Whether a `tl.where` takes its other value in this lane."""
    values = analysis.values
    loaded: list[Value] = [access.op.results[0]]
    for _ in range(_STEPS_TO_A_WHERE):
        later = [
            (v, op) for v in loaded for op in users(v) if op.name.startswith(("arith", "math"))
        ]
        for value, op in later:
            if op.name == "arith.select" and value != op.operands[0]:
                truth = values.flow[op.operands[0]]
                taken = 2 - point.of(values.number(truth, access.lanes, access.scope).form)
                if op.operands[taken] != value:
                    return True
        loaded = [op.results[0] for _, op in later]
    return False
