from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import ValueFlow, backward_slice, dimensions
from tritonpipe.ir.gpu import (
    SECTOR_BYTES,
    Access,
    Spacing,
    Step,
    global_accesses,
    one_for_each_call,
    uncoalesced,
)

_ROWS = "give the block an axis that is contiguous in memory, or store the tensor transposed"
_INHERENT = "if single elements are the algorithm, add `# tritonpipe: ignore[discrete-access]`"
_HELP = {
    "gather": f"gather whole rows rather than elements; {_INHERENT}",
    "scatter": f"scatter whole rows rather than elements; {_INHERENT}",
    "uneven": _ROWS,
    "strided": _ROWS,
    "short-rows": "take more of each row, or store these columns in a tensor of their own",
    "interleaved": "if the program uses both halves, access the whole contiguous range, "
    "with `tl.split` or `tl.join` on a last axis",
    "unknown-stride": f"if it is always 1, say so (`:1` in a signature); otherwise {_ROWS}",
}


@dataclass(frozen=True)
class DiscreteAccess(Pass):
    """An uncoalesced access: the threads of a warp go to addresses that do not follow one another.

    ## What it finds

    A load, store or atomic whose addresses are not consecutive along the axis that Triton spreads
    over a warp. `data.pattern` says which kind: `gather`, `scatter`, `strided`, `interleaved`,
    `unknown-stride`, `uneven`, or `short-rows` of a few bytes that lie far apart.

    It stays quiet for a transpose, a gather of whole rows, a broadcast, a lookup in a small table,
    and indices that are reversed, clamped or wrapped, since all of these reach memory in long runs.
    So does a stride that is 0 or 1 at every recorded launch, even under `do_not_specialize`.

    ## Why it matters

    Memory is read and written in sectors of 32 bytes or more. A warp that takes one element from
    each sector pays for all of them, and no access can be a vector.

    ## Example

    ```python
    column = tl.load(x + rows * width + tl.program_id(0))
    ```

    ## Fix

    Let each program take several neighbouring columns, so that the block has a contiguous axis:

    ```python
    columns = tl.program_id(0) * 32 + tl.arange(0, 32)
    tile = tl.load(x + rows[:, None] * width + columns[None, :])
    ```

    If a stride is always 1, write `stride: "i32:1"` in the signature, as Triton would specialize it
    at a launch. Where a gather is the algorithm, add `# tritonpipe: ignore[discrete-access]`.

    ## Options

    `min_elements`: accesses to fewer different addresses than this stay quiet.

    `min_share`: so do those that waste less than this share of the bytes in all the kernel's
    accesses, such as one value for each row beside whole tiles.
    """

    name = "discrete-access"
    reads = "ttgir"

    min_elements: int = 16
    min_share: float = 0.05

    def run(self, unit: Unit) -> Iterator[Finding]:
        scattered = unit.module.analysis(uncoalesced)
        everything = one_for_each_call(unit.module.analysis(global_accesses))
        moved = sum(other.address.type.elements * other.pointee.bytes for other in everything)
        for access in one_for_each_call(_scattered_at_some_launch(unit)):
            axis, steps = scattered[access]
            sizes = zip(access.address.type.shape, steps, strict=True)
            elements = prod(size for size, step in sizes if not step.is_same)
            wasted = elements * access.pointee.bytes * (_spread(access, steps, steps[axis]) - 1)
            if elements >= self.min_elements and wasted >= self.min_share * moved:
                yield self._report(unit, access, axis, steps)

    def _report(self, unit: Unit, access: Access, axis: int, steps: tuple[Step, ...]) -> Finding:
        step, one = steps[axis], _stride_of_one(unit, steps)
        if step.spacing == Spacing.RUN_TIME and not one:
            # Of several unknown strides, the last is the one that is usually 1.
            step = [along for along in steps if along.spacing == Spacing.RUN_TIME][-1]
        row = _row(access, steps)
        pattern, description = _pattern(access, step, row)
        spread = _spread(access, steps, step)
        bound = "" if step.spacing == Spacing.FIXED else "as little as "
        details = [
            f"it uses {bound}{SECTOR_BYTES // spread} of the {SECTOR_BYTES} bytes in each sector"
        ]
        if len(steps) > 1:
            block = dimensions(*access.address.type.shape)
            details.append(f"the threads of a warp lie along axis {axis} of this {block} block")
        advice = _HELP[pattern]
        hidden = [index for index, along in enumerate(steps) if along.is_next]
        if hidden and row == 1 and unit.is_gluon:
            details.append(f"axis {hidden[0]} is the contiguous one")
            advice = (
                f"choose a layout whose `order` starts with {hidden[0]}, and whose "
                "`threads_per_warp` lie along that axis"
            )
        elif hidden and row == 1:
            details.append(f"axis {hidden[0]} is mostly contiguous, but Triton cannot prove it")
            advice = (
                f"if a clamp or a `%` only keeps the tail in bounds, guard axis {hidden[0]} "
                "with a mask instead"
            )
        elif one:
            details.append(f"`{one}` is 1 at every launch, but the compiler is not told")
            advice = f"take `{one}` out of `do_not_specialize`, or give it `:1` in a signature"
        cause = step.cause.origin if step.cause else None
        spreader = None
        if cause and (place := cause.place(backward_slice([access.address]))):
            spreader = Related(place, f"{cause.description} spreads the addresses")
        return self.finding(
            access.op,
            f"this {access.verb} is not coalesced: {description}",
            details=details,
            help=advice,
            data={
                "pattern": pattern,
                "stride": step.size if step.spacing == Spacing.FIXED else None,
                "arguments": [cause.argument_name] if cause and cause.is_argument else [],
            },
            cause=spreader,
            cost=access.volume * (spread - 1 / access.limit),
            caret=access.function,
        )


def _scattered_at_some_launch(unit: Unit) -> list[Access]:
    """A stride that the compiler does not know may be 0 or 1 whenever the kernel runs."""
    scattered = unit.module.analysis(uncoalesced)
    steps = (step for _, steps in scattered.values() for step in steps)
    if all(step.spacing != Spacing.RUN_TIME for step in steps) or not unit.launches:
        return list(scattered)
    arguments = [node for node in unit.module.analysis(ValueFlow).nodes if node.is_argument]
    settled = {
        tuple(
            (node, int(value))
            for node in arguments
            if (value := launch.args.get(node.argument_name)) in (0, 1)
        )
        for launch in unit.launches
    }
    found = [uncoalesced(unit.module, dict(args)) for args in settled]
    return [access for access in scattered if any(access in at_launch for at_launch in found)]


def _stride_of_one(unit: Unit, steps: tuple[Step, ...]) -> str | None:
    """The argument that is the stride of an axis, and 1 at every launch."""
    causes = (step.cause.origin for step in steps if step.cause)
    for name in (cause.argument_name for cause in causes if cause.is_argument):
        if {launch.args.get(name) for launch in unit.launches} == {1}:
            return name
    return None


def _row(access: Access, steps: tuple[Step, ...]) -> int:
    """How many neighbours in the block are neighbours in memory too."""
    first = access.layout.order[0] if access.layout else 0
    return access.address.type.shape[first] if steps[first].is_next else 1


def _spread(access: Access, steps: tuple[Step, ...], step: Step) -> int:
    """How many elements memory delivers for each one that is used, at worst."""
    in_sector = SECTOR_BYTES // access.pointee.bytes
    apart = min(abs(step.size), in_sector) if step.spacing == Spacing.FIXED else in_sector
    return apart // _row(access, steps)


def _pattern(access: Access, step: Step, row: int) -> tuple[str, str]:
    """Its name, and the same in words."""
    if row > 1:
        return "short-rows", f"its rows of {row} elements start {abs(step.size)} elements apart"
    source = step.cause.origin.description if step.cause else ""
    match step.spacing:
        case Spacing.SCATTERED:
            pattern = "gather" if access.verb == "load" else "scatter"
            return pattern, f"it is a {pattern}, by {source}"
        case Spacing.RUN_TIME:
            is_name = source.startswith("`")
            distance = f"{source} elements apart" if is_name else f"apart by {source}"
            return "unknown-stride", f"its addresses are {distance}"
        case Spacing.UNEVEN:
            return "uneven", "its addresses are not evenly spaced"
    pattern = "interleaved" if step.size == 2 else "strided"
    return pattern, f"its addresses are {abs(step.size)} elements apart"
