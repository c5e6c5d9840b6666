from collections.abc import Iterator
from dataclasses import dataclass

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
)


@dataclass(frozen=True)
class UnwrittenOutput(Pass):
    """A grid or a tile stops short of the bound in its own mask.

    ## What it finds

    A store whose mask has `i < n`, where `i` starts at 0 and no program, trip or lane brings it to
    `n - 1`. The elements that are left out must lie in the tensor, and no other store of the launch
    may write them.

    A write to part of a cache is not reported: one that reaches its mask's bound, that another
    condition stops, or whose index starts from an argument or a loaded value.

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
        for index, bound in _limits(access):
            lanes = [v for v, step in index.terms if v.kind == "lane" and step == 1]
            is_plain = all(
                v.kind in ("program", "trip", "lane") or v.operands for v, _ in index.terms
            )
            if not lanes or not is_plain or index.low != 0 or index.high >= bound - 1:
                continue
            # If a condition stops it earlier than the grid and the tile do, that one is meant.
            last = find([index - index.high, access.offset, *access.happens])
            if last is None:
                continue
            # The same point, had the tile been wide enough.
            lane, stop = lanes[0], index.high
            missed = [Point(last | {lane: last.get(lane, 0) + n}) for n in (1, bound - 1 - stop)]
            if not all(_is_left_out(analysis, access, point, last) for point in missed):
                continue
            witness, first = analysis.confirm(access, last), missed[0].of(access.offset)
            has_grid = any(v.kind != "lane" for v, _ in index.terms)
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
                help="round the number of programs or trips up, with `cdiv` of this block size"
                if has_grid
                else "loop over the tiles, or make the block at least as large as the bound",
                caret=access.caret,
                data={
                    "argument": access.argument,
                    **witness.data,
                    "stops_at": stop,
                    "bound": bound,
                },
            )
        return None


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
    return any(map(_starts_from_an_argument, number.inputs))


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
