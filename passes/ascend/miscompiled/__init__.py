from collections.abc import Iterator
from dataclasses import dataclass, replace

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir.ascend import ASCEND_910

from .addresses import dropped_bases
from .atomics import lost_dots, wrong_atomics
from .bools import wrong_comparisons
from .defect import Lowering
from .unsigned import lost_unsigned

_SEARCHES = (dropped_bases, lost_dots, lost_unsigned, wrong_atomics, wrong_comparisons)


@dataclass(frozen=True)
class Miscompiled(Pass):
    """The compiler turned this line into code that computes something else.

    ## What it finds

    These defects, each only where the IR of this very compile shows it:

    - `==` or `!=` between a bool tensor and a scalar bool, where the scalar's true becomes -1
    - `>>`, `tl.maximum`, `tl.minimum`, `tl.umulhi` or a widening cast of an unsigned tensor, which
      becomes the signed operation. This is a warning, and it stays quiet where the top bit is
      provably clear. Inside `tl.rand` it is a note.
    - `tl.atomic_cas`, which returns the new value and not the old
    - an atomic whose write is left out
    - an atomic that is given the result of a `tl.dot`, and stores a buffer that nothing wrote
    - a load of a one-element tensor at a loaded index, which loses the rest of its offset

    ## Why it matters

    The compiler reports nothing, and the same kernel is right on a GPU.

    ## Example

    ```python
    signs_differ = (remainder < 0) != (divisor < 0)  # divisor is a scalar
    ```

    ## Fix

    Each finding gives a form that compiles correctly. Here, write `a ^ b` for `a != b`:

    ```python
    signs_differ = (remainder < 0) ^ (divisor < 0)
    ```
    """

    name = "miscompiled"
    reads = ("ttir", "ttadapter", "hivm")
    severity = "error"
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        lowering = Lowering(*(artifact.module for artifact in unit.inputs))
        for defect in (defect for search in _SEARCHES for defect in search(lowering)):
            finding = self.finding(
                defect.op,
                defect.message,
                details=[defect.evidence],
                help=defect.help,
                data={"defect": defect.name},
            )
            yield replace(finding, severity=defect.severity)
