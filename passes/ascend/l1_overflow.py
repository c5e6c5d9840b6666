from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir.ascend import Overflow


@dataclass(frozen=True)
class L1Overflow(Pass):
    """The operands of `tl.dot` do not fit in the cube core's L1 buffer.

    ## What it finds

    A kernel that the compiler refused with `cbuf overflow`, which is its name for L1. The finding
    gives the bits needed and available, and the operands that are live at the peak. Their shapes
    are the cube's own, in tiles of 16 rows.

    ## Why it matters

    Both operands of a `tl.dot` are held whole in L1, which is 512 KiB on an Ascend910B. If they do
    not fit, the kernel does not build.

    ## Example

    ```python
    a = tl.load(a_pointers)  # 128 x 2048 fp16: 512 KiB
    b = tl.load(b_pointers)  # 2048 x 128 fp16: 512 KiB
    total += tl.dot(a, b)
    ```

    ## Fix

    Take the shared axis in smaller steps. That shrinks both operands, and not the result.
    """

    name = "l1-overflow"
    reads = "hivm"
    severity = "error"
    targets = ("ascend",)
    explains_failure = True

    def run(self, unit: Unit) -> Iterator[Finding]:
        if overflow := Overflow.of("L1", unit.inputs[0].files):
            yield self.finding(
                unit.definition,
                overflow.message,
                help=f"L1 holds the operands of tl.dot: make them {overflow.factor}x smaller, "
                "best by looping over the shared (K) axis in smaller steps",
                details=overflow.details,
                data=overflow.data,
                related=overflow.related,
            )
