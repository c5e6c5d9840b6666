from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir.ascend import ASCEND_910


@dataclass(frozen=True)
class LockedAtomic(Pass):
    """An atomic has no form in hardware, so the programs take turns under a lock.

    ## What it finds

    A `sync_block_lock` in HIVM. The transfer engine can add, or take a maximum or a minimum, as it
    stores. The compiler makes every other atomic a load, an operation and a store under a lock:
    `tl.atomic_and`, `tl.atomic_or`, `tl.atomic_xor`, `tl.atomic_xchg`, `tl.atomic_cas`, any atomic
    on i64, and one whose old value is used.

    ## Why it matters

    The lock is a counter in GM. Each program spins until the counter reaches its own index, so
    the programs pass this line one after another, in order, even if their addresses differ.

    ## Example

    ```python
    tl.atomic_or(seen + r, flags)
    ```

    ## Fix

    For flags of 0 and 1, use the maximum for `or` and the minimum for `and`:

    ```python
    tl.atomic_max(seen + r, flags)
    ```

    Otherwise let each program store its part in a row of its own, and combine the rows in a second
    kernel.
    """

    name = "locked-atomic"
    reads = "hivm"
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        for lock in unit.module.walk("hivm.hir.sync_block_lock"):
            yield self.finding(
                lock,
                "this runs under a lock, which the programs take one after another",
                details=["HIVM guards the update of GM with sync_block_lock"],
                help="use `tl.atomic_add`, `tl.atomic_max` or `tl.atomic_min` on 32 bits or fewer "
                "and leave the result unused, or combine partial results in a second kernel",
                caret="atomic",
            )
