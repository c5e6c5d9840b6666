from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir import LOOPS, nested
from tritonpipe.ir.ascend import ASCEND_910, gm_transfers, locked_operations

_HELP = (
    "let each program store its own part, and combine the parts in a second kernel. Only "
    "`tl.atomic_add`, `tl.atomic_max` and `tl.atomic_min` need no lock, on 32 bits or fewer and "
    "with the result unused; for flags of 0 and 1, the last two are `or` and `and`"
)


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
    For an atomic in a loop, the lock is taken around the whole loop.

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
        transfers = {transfer.op for transfer in unit.module.analysis(gm_transfers)}
        for lock, held in unit.module.analysis(locked_operations).items():
            details = ["HIVM guards the update of GM with sync_block_lock"]
            subject = "this"
            loops = (op for op in held if op.name in LOOPS and not transfers.isdisjoint(nested(op)))
            # A loop that the compiler made for the atomic itself counts in `index`.
            if any(op.name == "scf.while" or str(op.operands[0].type) != "index" for op in loops):
                subject = "this whole loop"
                details.append("the lock for an atomic inside the loop is taken before it")
            yield self.finding(
                lock,
                f"{subject} runs under a lock, which the programs take one after another",
                details=details,
                help=_HELP,
                caret="atomic",
            )
