from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir.ascend import Overflow


@dataclass(frozen=True)
class L0cOverflow(Pass):
    """The result of `tl.dot` does not fit in the cube core's accumulator (L0C).

    ## What it finds

    A kernel that the compiler refused with `cc overflow`, which is its name for L0C. The finding
    gives the bits needed and available, and the accumulators that are live at the peak.

    ## Why it matters

    A `tl.dot` accumulates in 32 bits in L0C, whatever its operands' type. An Ascend910B has
    128 KiB of it, which is one 128 x 256 result. With a larger one the kernel does not build.

    ## Example

    ```python
    total = tl.zeros((256, 256), tl.float32)  # 256 KiB
    for k in range(0, K, BLOCK_K):
        total += tl.dot(a, b)
    ```

    ## Fix

    Make the M or N block smaller, and the grid larger to match. The K block makes no difference.
    """

    name = "l0c-overflow"
    reads = "hivm"
    severity = "error"
    targets = ("ascend",)
    explains_failure = True

    def run(self, unit: Unit) -> Iterator[Finding]:
        if overflow := Overflow.of("L0C", unit.inputs[0].files):
            yield self.finding(
                unit.definition,
                overflow.message,
                help=f"L0C holds the results of tl.dot, {overflow.space.limit_bytes // 4} elements "
                f"in all: make M x N {overflow.factor}x smaller, "
                "with more programs or a loop to cover the whole result",
                details=overflow.details,
                data=overflow.data,
                related=overflow.related,
            )
