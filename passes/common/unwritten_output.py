from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.analysis.launches import (
    Access,
    Form,
    LaunchAnalysis,
    Number,
    Point,
    between,
    check_accesses,
    find,
    highest,
)


@dataclass(frozen=True)
class UnwrittenOutput(Pass):
    """A grid or a tile does not reach the bound in the kernel's own mask.

    ## What it finds

    A store whose mask has `i < n`, where `i` starts at 0 and no program, trip or lane brings it to
    `n - 1`. The elements that are left out must lie in the tensor, and no other store of the launch
    may write them. A flat program id that ends within the last row of tiles counts too.

    A write to part of a cache is not reported: one that reaches its mask's bound, that another
    condition stops, or whose index starts from an argument or a loaded value. Nor is a bound on a
    scalar, such as `if row >= rows: return`, which is often only a capacity, a gap between
    tiles, a causal loop that ends at the diagonal, or a triangle whose tiles have a store each.

    Each launch is judged alone. If a second one writes the rest, silence the finding with a
    comment.

    ## Why it matters

    The rest of the output keeps whatever was there. The kernel works until a size outgrows its
    block, or stops being a multiple of it.

    ## Example

    ```python
    kernel[(n // BLOCK,)](x, out, n, BLOCK)  # the last n % BLOCK elements have no program
    ```

    ## Fix

    Round the grid up with `triton.cdiv`, or loop over the tiles inside the kernel.
    """

    name = "unwritten-output"
    reads = "ttir"

    def run(self, unit: Unit) -> Iterator[Finding]:
        return check_accesses(unit, self.name, self._check)

    def _check(self, analysis: LaunchAnalysis, access: Access) -> Finding | None:
        if access.kind == "load" or not analysis.tensor(access):
            return None
        for index, bound, last in _shortfalls(access):
            if _has_last_tile(analysis, access, bound):
                continue
            # The same point, had the tile been wide enough.
            lane, stop = _lanes(index)[0], last.of(index)
            missed = [Point(last | {lane: last.get(lane, 0) + n}) for n in (1, bound - 1 - stop)]
            if not all(_is_left_out(analysis, access, point, last) for point in missed):
                continue
            witness, first = analysis.confirm(access, last), missed[0].of(access.offset)
            return analysis.finding(
                self.name,
                access.op,
                f"this {access.kind} stops at index {stop:,}, though its mask allows {bound - 1:,}",
                self.severity,
                details=[
                    f"{witness.who} is the last, at {access.argument} + {witness.offset:,}",
                    f"nothing in this launch writes element {first:,}; "
                    f"{bound - 1 - stop:,} of the {bound:,} indices are left out",
                ],
                help=_advice(index),
                caret=access.caret,
                data={
                    "argument": access.argument,
                    **witness.data,
                    "stops_at": stop,
                    "bound": bound,
                },
            )
        return None


def _has_last_tile(analysis: LaunchAnalysis, access: Access, bound: int) -> bool:
    """Whether the kernel writes its tiles one by one, so that those it leaves out are meant."""
    stores = (other for other in analysis.sharing_storage(access) if other.kind != "load")
    return any(
        own == bound and 0 < index.low < bound <= index.high + 1 and len(index.terms) == 1
        for other in stores
        for index, own in _limits(other)
        if _lanes(index)
    )


def _advice(index: Form) -> str:
    if all(v.kind == "lane" for v, _ in index.terms):
        return "loop over the tiles, or make the block at least as large as the bound"
    if any(v.operands for v, _ in index.terms):
        return "count the tiles on each axis with `cdiv`, and make as many as their product"
    return "round the number of programs or trips up, with `cdiv` of this block size"


def _shortfalls(access: Access) -> Iterator[tuple[Form, int, Point]]:
    """Each index that the grid, the loops and the tile leave short of its bound, and its end."""
    limits = [(index, bound) for index, bound in _limits(access) if _is_tiled(index)]
    for index, bound in limits:
        if any(_is_triangular(index, known) for known in access.looping):
            continue
        regions = [access.looping]
        # One number that is split into a tile's row and column can stop within the last row.
        if len(limits) > 1 and any(v.operands for v, _ in index.terms):
            edges = (between(other, n - 1, n - 1) for other, n in limits if other != index)
            regions.append((*access.looping, *chain.from_iterable(edges)))
        for region in regions:
            if find([index - (bound - 1), *region]) or not (end := highest(index, region)):
                continue
            # If a mask or a branch stops it earlier than that, it is meant.
            if last := find([index - end.of(index), access.offset, *region, *access.happens]):
                yield index, bound, last


def _lanes(index: Form) -> list[Any]:
    return [v for v, step in index.terms if v.kind == "lane" and step == 1]


def _is_tiled(index: Form) -> bool:
    is_plain = all(v.kind in ("program", "trip", "lane") or v.operands for v, _ in index.terms)
    return is_plain and index.low == 0 and bool(_lanes(index))


def _is_triangular(index: Form, running: Form) -> bool:
    """Whether it follows a loop that runs further in each program, as a causal one does."""
    falling = [v for v, step in running.terms if step < 0]
    is_followed = all(v.kind == "trip" and v in dict(index.terms) for v in falling)
    return is_followed and 0 < len(falling) < len(running.terms)


def _limits(access: Access) -> Iterator[tuple[Form, int]]:
    """Each `index < bound` of its mask or its boundary check, where the launch fixes the bound."""
    for axis in access.axes:
        if axis.is_checked and not axis.size.terms:
            yield axis.position, axis.size.constant
    for part in access.mask_parts:
        if part.kind[1:] in ("lt", "le", "gt", "ge"):
            index, bound = part.inputs if part.kind[1] == "l" else part.inputs[::-1]
            if not bound.form.terms and not _starts_from_an_argument(index):
                yield index.form, bound.form.constant + part.kind.endswith("e")


def _starts_from_an_argument(number: Number) -> bool:
    """Other launches may then write the rest."""
    adds = number.kind in ("addi", "counter")
    if adds and any(_is_argument(operand) for operand in number.inputs):
        return True
    # A sum of arguments that only scales or divides it, as in `cdiv`, is no start.
    return any(_starts_from_an_argument(n) for n in number.inputs if not _is_argument(n))


def _is_argument(number: Number) -> bool:
    """Whether it is computed from arguments and constants alone."""
    is_fixed = number.kind != "counter" and all(
        n.kind == "constant" or _is_argument(n) for n in number.inputs
    )
    return number.kind == "argument" or (is_fixed and any(map(_is_argument, number.inputs)))


def _is_left_out(analysis: LaunchAnalysis, access: Access, point: Point, last: Point) -> bool:
    """Whether the mask allows this point, it lies in the tensor, and nothing writes there."""
    offset = point.of(access.offset)
    if any(point.of(known) < 0 for known in access.unmasked) or offset == last.of(access.offset):
        return False
    if not 0 <= offset < analysis.extent(access):
        return False
    for other in (other for other in analysis.sharing_storage(access) if other.kind != "load"):
        start = other.offset.unwrapped * other.itemsize + analysis.distance(access, other)
        there = between(start - offset * access.itemsize, 1 - other.itemsize, 0)
        if find([*there, *other.happens]):
            return False
    return all(other.argument or other.kind == "load" for other in analysis.accesses)
