import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir.gpu import programs_per_core

_INT32_MAX = 2**31 - 1
_MAX_RELATED = 4
_STRIDE_LOOP = "`for block in range(tl.program_id({0}), blocks, tl.num_programs({0}))`"


class _Refusal(NamedTuple):
    reason: str
    limit: int
    help: str
    effect: str = "the kernel compiles, but this launch raises an error"


@dataclass(frozen=True)
class GridLimit(Pass):
    """A GPU does not launch a grid of this size.

    ## What it finds

    Any launch of the kernel that is past one of these:

    | Limit | NVIDIA | AMD |
    | --- | --- | --- |
    | Axis 0 times `num_ctas` | 2**31 - 1 | 2**31 - 1, and 2**32 - 1 threads |
    | Axes 1 and 2 | 65535 | 65536 |
    | All axes together, which Triton multiplies in 32 bits | 2**31 - 1 | 2**31 - 1 |
    | `num_ctas` | 16 | |
    | A cooperative grid | the programs that the device holds at once | the same |

    The device is the typical one for the target, and the finding names it. An empty grid is not
    reported: Triton skips that launch.

    ## Why it matters

    The compiler never sees the grid, so the kernel builds. The launch then fails with `invalid
    argument`, often only on the first large input. Where the product of the axes wraps to 0 or
    less, Triton takes the grid for an empty one, and nothing runs.

    ## Example

    ```python
    kernel[(parts, 1, batch * heads)](x, y)  # 66000 on axis 2
    ```

    ## Fix

    Put the long axis first, in the grid and in `tl.program_id`. Or launch fewer programs, pass the
    true count as an argument, and loop:

    ```python
    for block in range(tl.program_id(2), blocks, tl.num_programs(2)):
    ```
    """

    name = "grid-limit"
    reads = ("llir", "cubin|amdgcn")
    severity = "error"

    def run(self, unit: Unit) -> Iterator[Finding]:
        ctas, most = unit.option("num_ctas") or 1, unit.target.chip.max_cluster
        if most and ctas > most:
            yield self.finding(
                unit.definition,
                f"num_ctas is {ctas}, and a cluster on {unit.target} has at most {most}",
                help=f"lower num_ctas to {most}",
                data={"num_ctas": ctas, "limit": most},
            )
            return
        metrics = {**unit.inputs[0].metrics, **unit.inputs[1].metrics}
        refused = [
            (launch.grid, launch.site, refusal)
            for launch in unit.launches
            if launch.grid and (refusal := _refusal(launch.grid, ctas, unit, metrics))
        ]
        if not refused:
            return
        refused.sort(key=lambda one: -math.prod(one[0]))
        grid, _, refusal = refused[0]
        sites: dict[object, Related] = {}
        for sizes, site, _ in refused:
            if site:
                sites.setdefault(site, Related(site, f"launched here with the grid {sizes}"))
        yield self.finding(
            unit.definition,
            refusal.reason,
            details=[refusal.effect],
            help=refusal.help,
            data={"grid": list(grid), "programs": math.prod(grid), "limit": refusal.limit},
            related=list(sites.values())[:_MAX_RELATED],
        )


def _refusal(
    grid: tuple[int, ...], ctas: int, unit: Unit, metrics: Mapping[str, int]
) -> _Refusal | None:
    chip, programs = unit.target.chip, math.prod(grid)
    if programs == 0 or chip.max_grid is None:
        return None
    if min(grid) < 0:
        return _Refusal(
            f"the grid {grid} has a negative axis",
            0,
            "clamp the axis with `max(size, 0)`: Triton skips an empty grid",
            "by its sign and the vendor, Triton raises an error or runs nothing",
        )
    limits = list(chip.max_grid)
    if chip.max_grid_threads and "threads" in metrics:
        limits[0] = min(limits[0], chip.max_grid_threads // metrics["threads"])
    limits[0] //= ctas
    for axis, (size, limit) in enumerate(zip(grid, limits, strict=False)):
        if size > limit:
            why = " with this kernel's threads and num_ctas" if limit != chip.max_grid[axis] else ""
            return _Refusal(
                f"axis {axis} of the grid {grid} is {size}, and {unit.target} allows {limit}{why}",
                limit,
                _shorten(grid, axis, limits),
            )
    longest = grid.index(max(grid))
    if programs > _INT32_MAX:
        return _Refusal(
            f"the grid {grid} has {programs} programs, which Triton counts in 32 bits",
            _INT32_MAX,
            _loop(longest, _INT32_MAX // (programs // grid[longest]) or 1),
            "where the count wraps to 0 or less, Triton runs nothing and raises no error",
        )
    if unit.option("launch_cooperative_grid") and "threads" in metrics:
        resident = programs_per_core(unit.target, metrics) * chip.cores // ctas
        # With none, the program itself is too large, and another rule says why.
        if 0 < resident < programs:
            return _Refusal(
                f"the cooperative grid {grid} has {programs} programs, "
                f"and an {chip.product} holds at most {resident} of them at once",
                resident,
                f"launch at most {chip.cores // ctas} programs in all, and loop over the blocks: "
                + _STRIDE_LOOP.format(longest),
            )
    return None


def _shorten(grid: tuple[int, ...], axis: int, limits: list[int]) -> str:
    swapped = list(grid)
    swapped[0], swapped[axis] = grid[axis], grid[0]
    loop = _loop(axis, limits[axis])
    if math.prod(grid) > _INT32_MAX or any(map(int.__gt__, swapped, limits)):
        return loop
    return (
        f"swap axes 0 and {axis}, in the grid and in tl.program_id and tl.num_programs; or {loop}"
    )


def _loop(axis: int, most: int) -> str:
    return (
        f"launch at most {most} programs on axis {axis}, and loop over its blocks: "
        + _STRIDE_LOOP.format(axis)
    )
