from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.analysis.launches import check_accesses
from tritonpipe.analysis.launches.ascend import unmasked_load


@dataclass(frozen=True)
class UnmaskedLoad(Pass):
    """Ascend does a masked load in full, and so reads outside the tensor.

    ## What it finds

    A load whose mask is right, where HIVM reads the whole block and then selects, and the lanes
    that are masked off lie outside the tensor's storage. The emulator confirms it on the HIVM.

    A transfer can be cut only to a range on each axis, written with `<`, `<=` and `>=` and joined
    with `&`. Any other mask is dropped as a whole. That includes one with `>`, `~` or a loaded
    condition, and one whose index has a subtraction from a block, such as `i - 1 >= 0`.

    ## Why it matters

    The values are right, so tests pass. But the read can fault when the tensor lies at the edge of
    mapped memory.

    ## Example

    ```python
    previous = tl.load(ends + i - 1, mask=(i < n) & (i > 0), other=0)
    ```

    ## Fix

    Write `i >= 1`, and `i + (-k)` for `i - k`. For a condition of another kind, keep only the
    ranges in the mask, and apply the rest to the result with `tl.where`.
    """

    name = "unmasked-load"
    reads = ("ttir", "hivm")
    severity = "error"

    def run(self, unit: Unit) -> Iterator[Finding]:
        return check_accesses(unit, self.name, partial(unmasked_load, unit.inputs[1].module))
