from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir import Operation, attribute, nested


@dataclass(frozen=True)
class NotWarpSpecialized(Pass):
    """A loop asks for warp specialization, and Triton does not specialize it.

    ## What it finds

    A loop with `tl.range(..., warp_specialize=True)`, in a kernel whose ttgir has no
    `ttg.warp_specialize`.

    ## Why it matters

    The same warps both load and compute, as if the flag were not there, and Triton says nothing.
    On some chips the flag also turns off the loop's ordinary pipelining.

    ## Example

    ```python
    for k in tl.range(0, K, BLOCK_K, warp_specialize=True):
        total += tl.load(x + k + offsets)
    ```

    ## Fix

    Triton specializes a loop that loads through tensor descriptors and feeds a `tl.dot`, on
    `cuda:90` and on the `cuda:100` family. Elsewhere, remove the flag.
    """

    name = "not-warp-specialized"
    reads = ("ttir", "ttgir")

    def run(self, unit: Unit) -> Iterator[Finding]:
        for loop in unit.module.walk("scf.for"):
            asks = attribute(loop, "tt.warp_specialize") is not None
            if asks and not unit.inputs[1].module.walk("ttg.warp_specialize"):
                why, help = _cause(loop, unit)
                message = "this loop asks for warp specialization, and does not get it"
                yield self.finding(loop, message, details=[why] if why else [], help=help)


def _cause(loop: Operation, unit: Unit) -> tuple[str, str]:
    remove = "remove warp_specialize=True"
    if unit.target.backend != "cuda" or unit.target.chip.capability < (9, 0):
        return f"Triton specializes no warps for {unit.target}", f"{remove} for this chip"
    names = {op.name for op in nested(loop)}
    if names.isdisjoint(("tt.descriptor_load", "tt.descriptor_gather")):
        return (
            "it has no descriptor load",
            f"use tl.make_tensor_descriptor, or {remove}",
        )
    if names.isdisjoint(("tt.dot", "tt.dot_scaled")):
        return "it has no tl.dot", remove
    return "", f"try num_warps=4 and num_stages of 2 or more, or {remove}"
