from collections.abc import Iterable
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir.gpu import residency_limits


@dataclass(frozen=True)
class Occupancy(Pass):
    """Not a problem: it measures the share of a core's threads that a kernel can use.

    ## What it finds

    `occupancy` in the job's `metrics`: the threads that one core holds at once, as a share of the
    most that it can hold. `limited_by` names what stops it from taking one more program:
    `registers`, `shared memory`, `tensor memory`, or the chip's limit on `threads` or `programs`.
    `programs_per_core` is that count. A program that does not fit at all has 0.

    ## Why it matters

    While one warp waits for memory, the core runs another. Kernels that only move data need many.
    A pipelined matmul hides its own waits, and is often fastest at 12%, so a low figure alone is
    never reported as a finding.

    ## Example

    ```python
    acc = tl.zeros((128, 128), tl.float32)  # 128 registers a thread with num_warps=4
    ```

    ## Fix

    For registers, use smaller blocks or set `maxnreg`. For shared memory, use smaller blocks or a
    lower `num_stages`. For programs, raise `num_warps`.
    """

    name = "occupancy"
    reads = ("llir", "cubin|amdgcn")

    def run(self, unit: Unit) -> Iterable[Finding]:
        metrics = {**unit.inputs[0].metrics, **unit.inputs[1].metrics}
        chip = unit.target.chip
        if "threads" not in metrics or not chip.core_threads or not chip.core_shared_bytes:
            return ()
        limits = residency_limits(unit.target, metrics)
        limit = min(limits, key=limits.__getitem__)
        share = limits[limit] * metrics["threads"] / chip.core_threads
        unit.measure("programs_per_core", limits[limit])
        unit.measure("occupancy", round(share, 4), limit)
        return ()
