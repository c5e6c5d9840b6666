from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir.gpu import WARP_THREADS

_WORD_BYTES = 4
_MOST_WARPS = 16


@dataclass(frozen=True)
class RegisterSpill(Pass):
    """A kernel whose live values do not fit in a thread's registers.

    ## What it finds

    Spills that the assembler itself reports: `ptxas` on NVIDIA, and the code object's metadata on
    AMD. The figure is the bytes in the kernel's spill stores on NVIDIA, and the bytes that reach
    scratch memory on AMD. The finding is at the kernel's `def`.

    ## Why it matters

    What does not fit is written to memory and read back, by every thread, and often on every trip
    of a loop. A few spilled bytes seldom matter. Hundreds usually do.

    ## Example

    ```python
    total = tl.zeros((256, 256), tl.float32)  # 512 registers a thread with num_warps=4
    ```

    ## Fix

    Give each thread fewer elements: use smaller blocks, or raise `num_warps`. If `maxnreg` or
    `waves_per_eu` is set, it may be what holds the registers down.

    ## Options

    `min_bytes`: smaller spills stay quiet.
    """

    name = "register-spill"
    reads = "cubin|amdgcn"

    min_bytes: int = 1

    def run(self, unit: Unit) -> Iterator[Finding]:
        metrics = unit.inputs[0].metrics
        spilled = metrics.get("spill_bytes", 0)
        if not spilled or spilled < self.min_bytes:
            return
        registers, warps = metrics["registers"], unit.option("num_warps")
        remedies = ["use smaller blocks with more programs or a loop to cover the same data"]
        if warps and warps < _MOST_WARPS:
            remedies.append(f"raise num_warps from {warps}")
        if cap := unit.option("maxnreg"):
            remedies.insert(0, f"raise maxnreg from {cap}")
        if (waves := unit.option("waves_per_eu") or 0) > 1:
            remedies.insert(0, f"lower waves_per_eu from {waves}")
        yield self.finding(
            unit.definition,
            f"each thread spills {spilled} bytes of registers to memory",
            details=[f"the assembler gave each thread {registers} registers"],
            help=", or ".join(remedies),
            data={"registers": registers, "spill_bytes": spilled},
            cost=spilled // _WORD_BYTES * (warps or 1) * WARP_THREADS,
        )
