from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.analysis.launches import check_accesses, write_race


@dataclass(frozen=True)
class WriteRace(Pass):
    """Programs update one place with no atomic or lock.

    ## What it finds

    A store to an element that another program also writes, where the order of the two changes the
    result. Programs that all store the same value are not reported. Nor is a store after a loop
    that waits on an atomic or a volatile load: that is taken for a lock, and the lock is not
    checked.

    Under `tritonpipe test` it also finds a scatter whose real indices repeat. If that only
    overwrites, it is a warning, since the place may be one whose value nobody reads.

    ## Why it matters

    Programs run at the same time and in no fixed order. Updates get lost, and the result differs
    from run to run. Triton's interpreter runs them in turn, and so shows nothing.

    ## Example

    ```python
    tl.store(total, tl.load(total) + tl.sum(block))
    ```

    ## Fix

    Use `tl.atomic_add(total, tl.sum(block))`, or store one value for each program and sum them
    later.
    """

    name = "write-race"
    reads = "ttir"
    severity = "error"

    def run(self, unit: Unit) -> Iterator[Finding]:
        return check_accesses(unit, self.name, write_race)
