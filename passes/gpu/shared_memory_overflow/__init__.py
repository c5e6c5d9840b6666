import math
from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import attribute, user_location

from .buffers import shared_buffers

_MAX_RELATED = 3


@dataclass(frozen=True)
class SharedMemoryOverflow(Pass):
    """A kernel that needs more shared memory than the target has, and so cannot be launched.

    ## What it finds

    The shared memory (LDS on AMD) that Triton's allocator asks for, against what one program may
    have on the target. The finding is at the kernel's `def`, and points to the largest buffers.

    ## Why it matters

    The kernel compiles, but its first launch raises `OutOfResources`. Limits differ widely: an H100
    allows 227 KiB, an A100 163, an RTX 3090 or 4090 99, and an MI300 64.

    ## Example

    ```python
    # On cuda:86, with 128x64 and 64x128 fp16 blocks and num_stages=5: 128 KiB
    total = tl.dot(tl.load(a_pointers), tl.load(b_pointers), total)
    ```

    ## Fix

    Lower `num_stages`, since each stage holds another copy of the blocks that a loop loads, or use
    smaller blocks. `tritonpipe fix` searches for a config that fits.
    """

    name = "shared-memory-overflow"
    reads = ("llir", "ttgir")
    severity = "error"

    def run(self, unit: Unit) -> Iterator[Finding]:
        llir, ttgir = unit.inputs
        needed, limit = llir.metrics.get("shared_bytes", 0), unit.target.chip.shared_bytes
        if limit is None:
            message = f"the shared memory of {unit.target} is not known, so it was not checked"
            advice = "give the device's figure in a pipeline, as `budgets: {shared_bytes: N}`"
            yield Finding("not-checked", "note", unit.definition, message, advice)
        if limit is None or needed <= limit:
            return
        buffers = shared_buffers(ttgir.module)
        staged = [buffer for buffer in buffers if buffer.copies > 1]
        advice = "use smaller blocks with more programs or trips to cover the same data"
        details = []
        if per_stage := sum(buffer.bytes // buffer.copies for buffer in staged):
            details.append(f"each stage of the pipelined loads takes {per_stage} bytes")
            fewer = math.ceil((needed - limit) / per_stage)
            if fewer < min(buffer.copies for buffer in staged):
                loops = ttgir.module.walk("scf.for")
                is_own = any(attribute(loop, "tt.num_stages") is not None for loop in loops)
                where = " in tl.range" if is_own else ""
                advice = f"lower num_stages{where} by {fewer}, or {advice}"
            else:
                advice += ", and a lower num_stages"
        yield self.finding(
            unit.definition,
            f"this kernel needs {needed} bytes of shared memory, and {unit.target} allows {limit}",
            details=[*details, "it compiles, but launching it raises OutOfResources"],
            help=advice,
            data={"shared_bytes": needed, "limit_bytes": limit},
            related=[
                Related(place, f"{buffer.bytes} bytes for {buffer.description}")
                for buffer in buffers[:_MAX_RELATED]
                if (place := user_location(buffer.op))
            ],
            cost=needed - limit,
        )
