from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.analysis.launches import check_accesses, ignored_strides


@dataclass(frozen=True)
class IgnoredStrides(Pass):
    """A sliced, expanded or permuted view is addressed as if it were contiguous.

    ## What it finds

    An access that steps as it would through a contiguous tensor of the view's shape. For a view
    with gaps, it must land in one. For a dense view in another order, such as `x.t()`, its lanes
    must meet those of a tensor in a different order, or its rows must matter, as they do to a
    reduction.

    An element-wise kernel is right if all its tensors are dense in the same order. A transposed
    square whose rows are reduced is not found, since it looks like a kernel that means the columns.

    ## Why it matters

    The kernel uses the wrong elements. It usually stays inside the storage, so nothing faults.

    ## Example

    ```python
    logits = padded[:, :vocab]
    tl.load(logits + row * vocab + columns, mask=columns < vocab)
    ```

    ## Fix

    Pass `logits.stride(0)` and multiply the row by that, or pass `logits.contiguous()`.
    """

    name = "ignored-strides"
    reads = "ttir"
    severity = "error"

    def run(self, unit: Unit) -> Iterator[Finding]:
        return check_accesses(unit, self.name, ignored_strides)
