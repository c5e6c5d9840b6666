from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import dimensions, estimated_runs, user_location
from tritonpipe.ir.ascend import ASCEND_910, BLOCK_BYTES, stride_argument, stride_remedy

from .padding import Padded, padded_transfers


@dataclass(frozen=True)
class UnalignedAccess(Pass):
    """A load's or a store's buffer in UB is padded, so that each piece starts on 32 bytes.

    ## What it finds

    A transfer between GM and UB whose buffer the compiler has made larger than the data. It pads
    each element when the innermost stride in GM is not 1, and each row when rows are neither
    adjacent in GM nor a multiple of 32 bytes long. Broadcasts, reductions and transposes of such
    rows need the padding too. So may the halves of a block that the compiler splits between the two
    vector cores beside a cube.

    The layout spreads through element-wise arithmetic, so a contiguous load is padded if it feeds a
    strided store. The finding then points to that store as its cause.

    A dense tile with short rows, and long rows at an odd pitch, are not padded and not reported.

    ## Why it matters

    A padded fp32 element takes 8 times its size and an fp16 one 16 times, out of 192 KiB. Vector
    instructions work through the padding as well. It is a common cause of `ub-overflow`.

    ## Example

    ```python
    rows = tl.arange(0, 64)[:, None]
    a = tl.load(x + rows * 100 + tl.arange(0, 4)[None, :])  # 64x4xf32 becomes 64x8
    ```

    ## Fix

    Make the last axis contiguous and a multiple of 32 bytes: 8 elements of fp32 or 16 of fp16.
    The added columns must be padding: a wider store overwrites whatever is there.

    ```python
    a = tl.load(x + rows * 100 + tl.arange(0, 8)[None, :])
    ```
    """

    name = "unaligned-access"
    reads = "hivm"
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        return (self._report(unit, padded) for padded in unit.module.analysis(padded_transfers))

    def _report(self, unit: Unit, padded: Padded) -> Finding:
        transfer, data, buffer, culprit = padded
        factor = round(buffer.elements / data.elements, 2)
        shape = buffer.shape[:-1] if buffer.shape[-1] == 1 else buffer.shape
        reason, help = _explanation(unit, padded)
        effect = "each row is padded"
        if data.innermost_stride != 1:
            effect = f"each {data.element} is padded to {BLOCK_BYTES} bytes"
        place = user_location(culprit.op) if culprit and culprit is not transfer else None
        # Among findings with one cause, list first the one where the fix goes.
        tie_break = 1 if culprit is transfer else 0
        return self.finding(
            transfer.op,
            f"this {transfer.verb} takes {factor:g}x its size in UB "
            f"({_precise_size(buffer.bytes)} for {_precise_size(data.bytes)})",
            details=[
                f"{reason}, so {effect}: {dimensions(*data.shape)} becomes {dimensions(*shape)}"
            ],
            help=help,
            data={
                "shape": list(data.shape),
                "padded_shape": list(shape),
                "dtype": data.element,
                "factor": factor,
                "bytes": data.bytes,
                "padded_bytes": buffer.bytes,
            },
            cause=Related(place, "the layout spreads from here") if place else None,
            cost=(buffer.elements - data.elements) * estimated_runs(transfer.op) + tie_break,
            caret=transfer.verb,
        )


def _explanation(unit: Unit, padded: Padded) -> tuple[str, str]:
    """Why it is padded, and what to write instead."""
    culprit = padded.culprit
    width = padded.buffer.shape[len(padded.data.shape) - 1]
    widen = (
        f"pad the tensor's rows and widen the last axis to {width} elements, keeping the padding "
        "out of any reduction"
    )
    if padded.has_halved_rows and padded.data.innermost_stride == 1:
        return (
            f"two vector cores split the {padded.transfer.tile} block along its last axis",
            f"widen the last axis to {2 * (width or 1)} elements, with the grid or the tensor's "
            "padding to match",
        )
    if culprit is None:
        return "a broadcast, reduction or transpose of the block needs aligned rows", widen
    help = widen
    if culprit.gm.innermost_stride != 1:
        help = stride_remedy(culprit, stride_argument(unit.module, culprit, unit.signature))
    if culprit is not padded.transfer:
        return (
            f"it shares its layout with a padded {culprit.verb}",
            f"in that {culprit.verb}, {help}",
        )
    match culprit.gm.innermost_stride:
        case 1:
            return f"its rows of {culprit.tile.row_bytes} bytes are not adjacent in GM", help
        case None:
            return "the last axis has a stride that is unknown until run time", help
        case stride:
            return f"the last axis has stride {stride}", help


def _precise_size(count: int) -> str:
    """To four figures, for two sizes that are compared and may be only a few bytes apart."""
    return f"{count / 1024:.4g} KiB" if count >= 1024 else f"{count} B"
