from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir import size
from tritonpipe.ir.ascend import buffer_notes, memory_spaces


@dataclass(frozen=True)
class MultiBufferDisabled(Pass):
    """A kernel fitted on the chip only after the compiler turned double buffering off.

    ## What it finds

    A kernel that overflowed UB, L1 or L0C with multi-buffering on, and that the compiler then
    built without it. A kernel that asks for `multibuffer=False` is not reported.

    ## Why it matters

    With two copies of a buffer, a loop loads its next block while it computes on this one. With
    one copy they take turns. The compile succeeds, so triton-ascend shows nothing of it. CANN 8.5
    and 9.0 do not try again, and refuse the kernel.

    ## Example

    ```python
    for start in range(0, n, 32768):
        a = tl.load(x + start + tl.arange(0, 32768))  # 128 KiB: room for one copy
    ```

    ## Fix

    Make the loop's block smaller until two copies fit, or launch with `multibuffer=False` if the
    large block is worth more.
    """

    name = "multi-buffer-disabled"
    reads = "hivm"
    targets = ("ascend",)

    def run(self, unit: Unit) -> Iterator[Finding]:
        (hivm,) = unit.inputs
        spaces = memory_spaces(hivm.files).values()
        if hivm.outcome != "compiled-without-multi-buffer" or not spaces:
            return
        fullest = max(spaces, key=lambda space: space.peak_bytes / space.limit_bytes)
        yield self.finding(
            unit.definition,
            "this kernel fits only without double buffering, so loads and compute take turns",
            help="make the loop's block and its step smaller until two copies fit, "
            "or launch with multibuffer=False to accept it",
            details=[
                f"with one copy of each buffer it takes {size(fullest.peak_bytes)} "
                f"of {size(fullest.limit_bytes)} of {fullest.name}",
                "it overflows at first, and only CANN 9.1 tries again: "
                "see the error of earlier releases with --cann 9.0",
            ],
            data={
                "space": fullest.name,
                "peak_bytes": fullest.peak_bytes,
                "limit_bytes": fullest.limit_bytes,
            },
            related=buffer_notes(fullest.live_at_peak()),
        )
