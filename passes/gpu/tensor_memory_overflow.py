from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import user_location

_MAX_RELATED = 4


@dataclass(frozen=True)
class TensorMemoryOverflow(Pass):
    """A kernel that needs more tensor memory than the target has, and so cannot be launched.

    ## What it finds

    On Blackwell, the columns of tensor memory that Triton's allocator asks for, against the chip's
    512. The finding points to the blocks that are kept there.

    ## Why it matters

    `tl.dot` accumulates in tensor memory, and a left operand that was computed is put there too.
    An M x N block of fp32 takes N columns for each 128 rows. Past the limit the kernel compiles to
    a bare `trap`, and its first launch raises `OutOfResources`.

    ## Example

    ```python
    total = tl.zeros((256, 256), tl.float32)  # all 512 columns
    total = tl.dot(left.to(tl.bfloat16), right, total)  # and 64 more
    ```

    ## Fix

    Make the M or N block smaller, with more programs in the grid to match. Or compute the
    products one after another, so that fewer accumulators are live together.
    """

    name = "tensor-memory-overflow"
    reads = ("llir", "ttgir")
    severity = "error"

    def run(self, unit: Unit) -> Iterator[Finding]:
        llir, ttgir = unit.inputs
        needed = llir.metrics.get("tensor_memory_columns", 0)
        limit = unit.target.chip.tensor_memory_columns
        if limit is None or needed <= limit:
            return
        places = dict.fromkeys(map(user_location, ttgir.module.walk("ttng.tmem_alloc")))
        yield self.finding(
            unit.definition,
            f"this kernel needs {needed} columns of tensor memory, and {unit.target} has {limit}",
            details=["it compiles, but launching it raises OutOfResources"],
            help="make the M or N block of tl.dot smaller and the grid larger to match, "
            "or keep fewer accumulators live together",
            data={"columns": needed, "limit": limit},
            related=[
                Related(place, "this keeps a block in tensor memory") for place in places if place
            ][:_MAX_RELATED],
            cost=needed - limit,
        )
