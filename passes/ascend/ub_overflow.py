import math
from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir import blocks, shape, user_location
from tritonpipe.ir.ascend import Overflow


@dataclass(frozen=True)
class UbOverflow(Pass):
    """A kernel's buffers do not fit in the vector core's unified buffer (UB).

    ## What it finds

    A kernel that the compiler refused with `ub overflow`. The finding gives the bits needed and
    available, then the buffers that are live at the peak, each with its line and its padding.

    ## Why it matters

    Every tensor that vector code touches lives in UB, which is 192 KiB on an Ascend910B. Nothing
    spills, so the kernel does not build. A strided access makes it worse: each element is padded
    to 32 bytes.

    ## Example

    ```python
    offsets = tl.arange(0, 32768)
    a = tl.load(x + offsets)  # 128 KiB
    b = tl.load(y + offsets)  # 128 KiB more
    ```

    ## Fix

    Where the grid steps by the block, make the block smaller and the grid larger. Where the block
    has to cover a row, as in a softmax, or the grid would get too large, keep the block and loop
    over parts of it:

    ```python
    for start in range(0, BLOCK, SUB_BLOCK):
        offsets = tl.program_id(0) * BLOCK + start + tl.arange(0, SUB_BLOCK)
    ```

    Where the finding shows padding, make that access contiguous first. `tl.minimum` and
    `tl.maximum` of floats test both operands for NaN, which takes two more buffers unless they are
    given `propagate_nan=tl.PropagateNan.ALL`.
    """

    name = "ub-overflow"
    reads = ("hivm", "ttir?")
    severity = "error"
    targets = ("ascend",)
    explains_failure = True

    def run(self, unit: Unit) -> Iterator[Finding]:
        if overflow := Overflow.of("UB", unit.inputs[0].files):
            yield self.finding(
                unit.definition,
                overflow.message,
                help=_advice(overflow, unit),
                details=[*overflow.details, *_copies_for_nan(overflow, unit)],
                data=overflow.data,
                related=overflow.related,
            )


def _advice(overflow: Overflow, unit: Unit) -> str:
    shrink = _shrinking(overflow.factor, unit)
    if overflow.space.peak_bytes - overflow.padding_bytes > overflow.space.limit_bytes:
        return shrink
    return (
        "the data would fit without its padding: lay out the tensors of the padded accesses so "
        f"that their last axis is contiguous and a multiple of 32 bytes. Otherwise {shrink}"
    )


def _copies_for_nan(overflow: Overflow, unit: Unit) -> list[str]:
    """Where the two copies of 32-bit values would take a quarter of UB or more."""
    modules = [given.module for given in unit.inputs[1:] if "ir" in given.files]
    lines = {
        place.line: None
        for module in modules
        for op in module.walk()
        if op.name in ("arith.minnumf", "arith.maxnumf")
        and 8 * math.prod(filter(None, shape(op.results[0]))) >= overflow.space.limit_bytes // 4
        and (place := user_location(op))
    }
    return [
        f"the minimum or maximum on line {line} keeps up to two more copies, to pass over NaN: "
        "if the data has none, `propagate_nan=tl.PropagateNan.ALL` saves them"
        for line in lines
    ]


def _shrinking(factor: int, unit: Unit) -> str:
    """A smaller block is advised only where something is seen to step by it."""
    ttir = [given for given in unit.inputs[1:] if "ir" in given.files]
    found = ttir[0].module.analysis(blocks) if ttir else []
    largest = [block for block in found if block.elements == found[0].elements]
    if block := next((one for one in largest if one.is_free and one.length >= factor), None):
        values = unit.constexprs.items()
        names = [name for name, value in values if type(value) is int and value == block.length]
        name = f" ({names[0]})" if len(names) == 1 else ""
        return (
            f"make the block {factor}x smaller{name}, with the grid or the loop's step to match, "
            "or loop over sub-blocks of that size"
        )
    if not largest:
        return f"loop over sub-blocks that are {factor}x smaller"
    length = largest[0].length
    return (
        f"loop over the row in parts of at most {max(length // factor, 1)} elements, with one loop "
        f"for each reduction and one to write: the block of {length} has to cover its whole row"
    )
