import math
from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir.ascend import ALL_BLOCKS_ADVICE, cores, loops_over_programs


@dataclass(frozen=True)
class GridOccupancy(Pass):
    """A grid has fewer or more programs than the chip has cores.

    ## What it finds

    A launch whose number of programs is not the number of vector cores, or of AI cores for a
    kernel with `tl.dot`. The counts are the compiler's own, from its description of the chip.
    A larger grid is not reported under `TRITON_ALL_BLOCKS_PARALLEL=1`, where each core loops over
    its share.

    ## Why it matters

    An Ascend chip has a few dozen cores, and each runs one program at a time. With fewer programs
    some are idle. With more, they run in batches, and each program pays to be started.

    ## Example

    ```python
    kernel[(triton.cdiv(n, BLOCK),)](x, n, BLOCK)  # 1024 programs on 40 cores
    ```

    ## Fix

    Launch one program for each core, and loop over the blocks inside it:

    ```python
    for block in range(tl.program_id(0), tl.cdiv(n, BLOCK), tl.num_programs(0)):
        offsets = block * BLOCK + tl.arange(0, BLOCK)
    ```
    """

    name = "grid-occupancy"
    reads = "hivm"
    severity = "note"
    targets = ("ascend",)

    def run(self, unit: Unit) -> Iterator[Finding]:
        programs = math.prod(unit.grid or [0])
        if programs <= 0 or (chip := cores(unit.module)) is None:
            return
        batches = math.ceil(programs / chip.count)
        available = f"{chip.count} {chip.kind} cores"
        if programs < chip.count:
            message = f"this grid uses {programs} of the chip's {available}"
            advice = f"if there is enough work, split it over {chip.count} programs"
        # Past the limit the launch fails, and grid-limit reports that.
        elif batches > 1 and programs <= (unit.target.chip.max_programs or programs):
            if loops_over_programs(unit.inputs[0].files, unit.env):
                return
            message = f"{programs} programs run in {batches} batches on the chip's {available}"
            advice = (
                f"launch {chip.count} programs and loop over the blocks inside each, "
                f"or {ALL_BLOCKS_ADVICE}"
            )
        else:
            return
        data = {"programs": programs, "cores": chip.count, "core": chip.kind, "batches": batches}
        yield self.finding(unit.definition, message, help=advice, data=data)
