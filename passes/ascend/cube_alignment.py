from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import user_location
from tritonpipe.ir.ascend import ASCEND_910, Transfer, core_types, gm_transfers

_ADVISED_BYTES = 512


@dataclass(frozen=True)
class CubeAlignment(Pass):
    """A kernel that uses both the cube and the vector cores moves rows that are not 512 bytes.

    ## What it finds

    In a kernel that the compiler splits between the two kinds of core, the blocks whose rows are
    neither adjacent in GM nor a multiple of 512 bytes long. There is one note for the kernel, at
    the largest of them.

    ## Why it matters

    Ascend's migration guide asks for 512-byte alignment in such kernels. The compiler pads nothing
    to 512 bytes in HIVM, so this is the vendor's advice and not something that the IR shows.

    ## Example

    ```python
    a = tl.load(x + rows[:, None] * K + tl.arange(0, 64)[None, :])  # fp16 rows of 128 bytes
    c = tl.exp(tl.dot(a, b))
    ```

    ## Fix

    Where the problem and the buffers allow it, make the last axis a multiple of 256 elements of
    fp16 or 128 of fp32, and time both forms.
    """

    name = "cube-alignment"
    reads = "hivm"
    severity = "note"
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        short = [
            transfer for transfer in unit.module.analysis(gm_transfers) if _has_short_rows(transfer)
        ]
        if not short or not {"AIC", "AIV"} <= core_types(unit.module):
            return
        largest = max(short, key=lambda transfer: transfer.tile.bytes)
        tile = largest.tile
        others = {user_location(transfer.site): transfer.tile for transfer in short}
        others.pop(user_location(largest.site))
        yield self.finding(
            largest.site,
            f"this {largest.verb} moves rows of {tile.row_bytes} bytes, and Ascend advises "
            f"multiples of {_ADVISED_BYTES} in a kernel that uses cube and vector cores",
            help=f"try a last axis of {_ADVISED_BYTES // tile.element_bytes} elements, if it fits "
            "and the tensor's rows are that long, with the grid or the loop's step to match",
            data={"row_bytes": tile.row_bytes, "shape": list(tile.shape), "dtype": tile.element},
            related=[
                Related(place, f"rows of {block.row_bytes} bytes")
                for place, block in others.items()
                if place
            ],
            caret=largest.verb,
        )


def _has_short_rows(transfer: Transfer) -> bool:
    """A strided block has no contiguous rows, and `discrete-access` reports it."""
    tile = transfer.tile
    return tile.innermost_stride == 1 and not tile.is_dense and tile.row_bytes % _ADVISED_BYTES != 0
