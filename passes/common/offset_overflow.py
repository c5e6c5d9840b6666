from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.analysis.launches import check_accesses, offset_overflow


@dataclass(frozen=True)
class OffsetOverflow(Pass):
    """An address is computed in 32 bits, and wraps at this launch's sizes.

    ## What it finds

    A product, sum, shift or cast that passes the limit of its type on the way to an address. A cast
    to `tl.int64` afterwards does not help. An index that is loaded as i32 counts if the tensor is
    large enough for a valid index to wrap.

    Wrap-around that reaches no address, or that `&` or `%` brings back into the tensor, is not
    reported.

    ## Why it matters

    Program ids, `tl.arange` and small integer arguments are all i32. So a kernel passes every test,
    and then reads or overwrites other memory once a tensor has more than 2**31 elements.

    ## Example

    ```python
    base = (row * stride).to(tl.int64)
    ```

    ## Fix

    Widen an operand first. Keep the wide part in a scalar, and the offsets within a block in i32:

    ```python
    base = row.to(tl.int64) * stride
    ```
    """

    name = "offset-overflow"
    reads = "ttir"
    severity = "error"

    def run(self, unit: Unit) -> Iterator[Finding]:
        return check_accesses(unit, self.name, offset_overflow)
