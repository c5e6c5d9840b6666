"""Proves that the elements of a block do not depend on each other, so that it can be split."""

from collections.abc import Iterable, Iterator
from itertools import combinations

from tritonpipe.fixes.analysis.lanes import LaneAnalysis
from tritonpipe.fixes.analysis.overlap import equal_arguments, overlaps
from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.analysis.traces import COMPUTED, INDEX, Access, Trace
from tritonpipe.fixes.analysis.trips import trips_are_disjoint
from tritonpipe.fixes.edits.source import Unfixable


def independent(site: Site, block: str, axis: int | None = None, sub_block: str = "") -> Trace:
    """Raises `Unfixable` unless the block's elements can be computed in any order."""
    trace = LaneAnalysis(site.workspace, site.function, block, axis, sub_block).trace
    if bool(trace.starts) == trace.has_sub_blocks:
        raise Unfixable(f"{block} is not the length of one range", site.kernel.location)
    signatures = (job.kernel.signature.items() for job in site.jobs)
    pointers = {name for signature in signatures for name, kind in signature if "*" in str(kind)}
    for name in sorted(pointers):
        _require_disjoint(trace, _through(trace, name, name), f"`{name}`", {})
    _require_disjoint(trace, _computed(trace, pointers), "the target of a computed pointer", {})
    shared = {
        (overlap, tuple(equal_arguments(launch, overlap).items()))
        for job in site.every_job
        for launch in job.launches
        for overlap in overlaps(launch)
    }
    for overlap, names in sorted(shared):
        equal = {name: Polynomial.of(other) for name, other in names}
        buffer = f"`{overlap.first}`, which a launch overlaps with `{overlap.second}`,"
        _require_disjoint(trace, _through(trace, overlap.first, overlap.second), buffer, equal)
    for access in trace.accesses.values():
        if access.writes and not trips_are_disjoint(trace, access, block, site.every_job):
            reason = "two elements may write to one address here, in different trips of a loop"
            raise Unfixable(reason, access.place)
    return trace


def _through(trace: Trace, one: str, other: str) -> Iterator[tuple[Access, Access]]:
    """The pairs of accesses through these two pointers, which may be the same one."""
    for first, second in combinations(trace.accesses.values(), 2):
        inputs = first.address.inputs, second.address.inputs
        if any(one in left and other in right for left, right in (inputs, inputs[::-1])):
            yield first, second


def _computed(trace: Trace, pointers: set[str]) -> Iterator[tuple[Access, Access]]:
    """No launch shows where a pointer that was made from an integer leads.

    So it may overlap any other such pointer, and any block that the kernel reads or writes.
    """
    for pair in combinations(trace.accesses.values(), 2):
        are_cast = [COMPUTED in one.address.inputs for one in pair]
        if (
            all(are_cast)
            or (any(are_cast) and all(one.along_block for one in pair))
            or all(pointers.isdisjoint(one.address.inputs) for one in pair)
        ):
            yield pair


def _require_disjoint(
    trace: Trace, pairs: Iterable[tuple[Access, Access]], buffer: str, equal: dict[str, Polynomial]
) -> None:
    """`pairs` are accesses to one buffer."""
    for first, second in pairs:
        if (first.writes or second.writes) and _may_cross(trace, first, second, equal):
            raise Unfixable(
                f"one element may write to {buffer} where another one uses it, "
                f"here and on line {first.place.line}",
                second.place,
            )


def _may_cross(trace: Trace, first: Access, second: Access, equal: dict[str, Polynomial]) -> bool:
    """Whether two accesses to a buffer can take different elements to one address."""
    distance = (second.address - first.address).substituted(equal)
    if not distance.terms:
        # A scatter that reads what it writes may name an address twice.
        symbols = (symbol for product, _ in first.address.terms for symbol in product)
        return any(INDEX in symbol.inputs and symbol.name != INDEX for symbol in symbols)
    stride, offset = first.address.coefficient(INDEX), distance.evaluate({})
    pitch = first.address.factor_of(INDEX)
    interleaved = (
        pitch == Polynomial.of(stride) and stride and offset is not None and offset % stride
    )
    sides = {distance, distance * Polynomial.of(-1)}
    halves = pitch == Polynomial.of(1) and not sides.isdisjoint(first.bounds & second.bounds)
    # As in a rotary embedding: each element has a row, and the two take half of it each.
    row_halves = any(
        width in sides and (pitch == width + width or trace.halves.get(width) == pitch)
        for column, width in first.columns & second.columns
        if first.address.coefficient(column.name) == 1
    )
    return not (interleaved or halves or row_halves)
