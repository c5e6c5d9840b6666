from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir.ascend import Overflow


@dataclass(frozen=True)
class UbOverflow(Pass):
    """A kernel's buffers do not fit in the vector core's unified buffer (UB).

    ## What it finds

    A kernel that the compiler refused with `ub overflow`. The finding gives the bits needed and
    available, then the buffers that are live at the peak, each with its line and its padding.

    ## Why it matters

    Every tensor that vector code touches lives in UB, which is 192 KiB on an Ascend910B. Nothing
    spills, so the kernel does not build. A strided access makes it worse: each element is padded
    to 32 bytes.

    ## Example

    ```python
    offsets = tl.arange(0, 32768)
    a = tl.load(x + offsets)  # 128 KiB
    b = tl.load(y + offsets)  # 128 KiB more
    ```

    ## Fix

    Make the block smaller. If the grid then gets too large, keep the block and loop over parts
    of it:

    ```python
    for start in range(0, BLOCK, SUB_BLOCK):
        offsets = tl.program_id(0) * BLOCK + start + tl.arange(0, SUB_BLOCK)
    ```

    Where the finding shows padding, make that access contiguous first.
    """

    name = "ub-overflow"
    reads = "hivm"
    severity = "error"
    targets = ("ascend",)
    explains_failure = True

    def run(self, unit: Unit) -> Iterator[Finding]:
        if overflow := Overflow.of("UB", unit.inputs[0].files):
            yield self.finding(
                unit.definition,
                overflow.message,
                help=_advice(overflow),
                details=overflow.details,
                data=overflow.data,
                related=overflow.related,
            )


def _advice(overflow: Overflow) -> str:
    shrink = f"make the block {overflow.factor}x smaller, or loop over sub-blocks of that size"
    if overflow.space.peak_bytes - overflow.padding_bytes > overflow.space.limit_bytes:
        return shrink
    return (
        "the data would fit without its padding: make the last axis of the padded accesses "
        f"contiguous and a multiple of 32 bytes. Otherwise {shrink}"
    )
