from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.analysis.launches import check_accesses, out_of_bounds


@dataclass(frozen=True)
class OutOfBounds(Pass):
    """A kernel reads or writes outside its tensor.

    ## What it finds

    A load, store or atomic that leaves the tensor that its pointer came from: a missing or wrong
    mask, a `tl.where` that was meant to guard a load, or a block pointer that crosses the edge of
    an axis with no `boundary_check`. The finding names the first program and lane that do it.

    An access that leaves a view but stays in its storage is reported only if it starts where the
    view does, and overruns just to fill its last block. A kernel may index past a base pointer on
    purpose.

    Under `check`, an address that depends on loaded values must be wrong for any values. Under
    `tritonpipe test`, the real values count.

    ## Why it matters

    On a device it reads or overwrites other data, or ends the process with an illegal address.

    ## Example

    ```python
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets)  # the last program passes the end
    ```

    ## Fix

    Mask the access, as in `mask=offsets < n`, or give a block pointer `boundary_check`.
    """

    name = "out-of-bounds"
    reads = "ttir"
    severity = "error"

    def run(self, unit: Unit) -> Iterator[Finding]:
        return check_accesses(unit, self.name, out_of_bounds)
