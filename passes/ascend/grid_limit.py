import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tritonpipe.analysis import Finding, Launch, Pass, Related, Unit
from tritonpipe.ir import blocks, next_power_of_two, size
from tritonpipe.ir.ascend import ALL_BLOCKS_ADVICE, loops_over_programs

_MAX_RELATED = 4


@dataclass(frozen=True)
class _Block:
    """What one program covers along an axis of the grid."""

    size: int
    least: int
    """The least power of two with which the grid is small enough."""
    names: list[str]
    """The constexprs that have its value."""
    is_masked: bool


@dataclass(frozen=True)
class GridLimit(Pass):
    """A grid has more than 65535 programs, or none.

    ## What it finds

    Any launch where the product of the grid's axes is past 65535 or is 0. Where the grid steps by
    a block whose size is free to change, the finding gives the least that works. A large
    grid is not reported under `TRITON_ALL_BLOCKS_PARALLEL=1`, or with the compiler's
    `enable-auto-blockify-loop` flag.

    ## Why it matters

    The compiler never sees the grid, so the kernel builds. The launch then fails with an error
    about `coreDim`, often only on the first large input.

    ## Example

    ```python
    kernel[(triton.cdiv(2**30, 1024),)](x, 2**30, BLOCK=1024)  # 1048576 programs
    ```

    ## Fix

    Raise the block to `triton.next_power_of_2(triton.cdiv(n, 65535))`, and loop over sub-blocks
    if that overflows UB. Skip the launch of an empty grid.

    `TRITON_ALL_BLOCKS_PARALLEL=1` lifts the limit, but changes the order in which programs run. A
    kernel whose programs wait for one another can then deadlock.
    """

    name = "grid-limit"
    reads = ("frontend?", "hivm")
    severity = "error"
    targets = ("ascend",)

    def run(self, unit: Unit) -> Iterator[Finding]:
        limit = unit.target.chip.max_programs or 0
        any_size = loops_over_programs(unit.inputs[1].files, unit.env)
        refused = [
            launch
            for launch in unit.launches
            if launch.grid
            and (min(launch.grid) <= 0 or (math.prod(launch.grid) > limit and not any_size))
        ]
        if not refused:
            return
        refused.sort(key=lambda launch: -(launch.programs or 0))
        sites = {launch.site: launch for launch in reversed(refused)}
        related = [
            Related(site, f"launched here with the grid {launch.grid}")
            for site, launch in reversed(sites.items())
            if site
        ][:_MAX_RELATED]
        launch = refused[0]
        grid, programs = launch.grid or (), launch.programs or 0
        data: dict[str, Any] = {"grid": list(grid), "programs": programs, "limit": limit}
        if min(grid) <= 0:
            message = f"the grid {grid} has no programs, and Ascend refuses to launch it"
            advice = "skip the launch when there is nothing to do"
            yield self.finding(unit.definition, message, help=advice, data=data, related=related)
            return
        block = _block_to_raise(unit, launch, limit)
        data["least_block"] = block.least if block else None
        data["block"] = block.names[0] if block and len(block.names) == 1 else None
        yield self.finding(
            unit.definition,
            f"the grid {grid} has {programs} programs, and Ascend launches at most {limit}",
            help=f"{_advice(block, math.ceil(programs / limit))}; or {ALL_BLOCKS_ADVICE}",
            details=_ub_forecast(unit, block) if block else (),
            data=data,
            related=related,
        )


def _advice(block: _Block | None, share: int) -> str:
    if block is None:
        return f"have each program loop over the work of {share} or more"
    name = " or ".join(block.names) or "the block"
    mask = "" if block.is_masked else ", and mask the last block"
    return f"raise {name} from {block.size} to at least {block.least}, with a grid to match{mask}"


def _ub_forecast(unit: Unit, block: _Block) -> list[str]:
    """A warning if the larger block would overflow UB."""
    metrics = unit.inputs[1].metrics
    needed = metrics.get("ub_bytes", 0) * block.least // block.size
    if needed <= (limit := metrics.get("ub_limit_bytes", 0)):
        return []
    return [
        f"in proportion, a block of {block.least} would take {size(needed, limit)} of UB, "
        f"which has {size(limit)}: if it overflows, loop over sub-blocks inside it"
    ]


def _block_to_raise(unit: Unit, launch: Launch, limit: int) -> _Block | None:
    """The block of the longest axis that, alone, can bring the grid within the limit."""
    grid = launch.grid or ()
    found = unit.module.analysis(blocks) if unit.inputs[0].files else []
    free = [block for block in found if block.is_free]
    for axis in sorted(range(len(grid)), key=lambda axis: -grid[axis]):
        allowed = limit // (math.prod(grid) // grid[axis])
        for block in free:
            size = block.length
            if allowed and axis in block.grid_axes and _may_be_block(launch, grid[axis], size):
                least = next_power_of_two(math.ceil(grid[axis] * size / allowed))
                values = unit.constexprs.items()
                names = [name for name, value in values if type(value) is int and value == size]
                return _Block(size, least, names, block.is_masked)
    return None


def _may_be_block(launch: Launch, programs: int, step: int) -> bool:
    """False where the grid is a count of rows, so that `step` is a row's length, not a block."""
    sizes = [value for value in launch.args.values() if isinstance(value, int)]
    if any(math.ceil(extent / step) == programs for extent in sizes):
        return True
    row_lengths = {tensor.shape[-1] for tensor in launch.tensors.values() if len(tensor.shape) > 1}
    return programs not in sizes and step not in row_lengths
