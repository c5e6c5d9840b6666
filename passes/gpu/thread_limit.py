from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir.gpu import threads_with_registers


@dataclass(frozen=True)
class ThreadLimit(Pass):
    """A program has more threads than the target allows, and so cannot be launched.

    ## What it finds

    More than 1024 threads in a program. A warp has 64 threads on AMD's Instinct chips and 32
    elsewhere, and warp specialization adds warps to `num_warps`. On NVIDIA it also finds threads
    whose registers do not fit in a core together, which a high `maxnreg` allows.

    ## Why it matters

    The kernel compiles, but its first launch raises `OutOfResources`. `num_warps=32` works on
    NVIDIA and fails on an MI300.

    ## Example

    ```python
    kernel[grid](x, BLOCK=8192, num_warps=32)  # 2048 threads on hip:gfx942
    ```

    ## Fix

    Lower `num_warps` or `maxnreg` as the finding says. Neither changes what a program covers.
    """

    name = "thread-limit"
    reads = ("llir", "cubin|amdgcn")
    severity = "error"

    def run(self, unit: Unit) -> Iterator[Finding]:
        threads = unit.inputs[0].metrics.get("threads", 0)
        registers = unit.inputs[1].metrics.get("registers", 0)
        most = unit.target.chip.max_threads or threads
        limit = min(most, threads_with_registers(unit.target, registers) or most)
        if threads <= limit:
            return
        warp_size = unit.target.triton.warp_size
        warps = threads // warp_size
        added = max(warps - unit.option("num_warps"), 0)
        fitting = 1 << max(limit // warp_size - added, 1).bit_length() - 1
        message = f"this kernel has {threads} threads, and {unit.target} allows {limit}"
        advice = f"lower num_warps to {fitting}"
        if threads <= most:
            message += f" with {registers} registers each"
            advice = f"leave out maxnreg, or {advice}"
        origin = f", {added} of them for warp specialization" if added else ""
        yield self.finding(
            unit.definition,
            message,
            details=[
                f"it has {warps} warps of {warp_size} threads{origin}",
                "it compiles, but launching it raises OutOfResources",
            ],
            help=advice,
            data={"threads": threads, "limit": limit, "num_warps": fitting},
        )
