from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Location, Pass, Related, Unit
from tritonpipe.ir.hivm import BLOCK_BYTES, spelled
from tritonpipe.ir.hivm_padding import Padded, padded_transfers
from tritonpipe.ir.hivm_transfers import verb
from tritonpipe.ir.locations import user_location
from tritonpipe.model.target import ASCEND_910


@dataclass(frozen=True)
class UnalignedAccess(Pass):
    """A load's or a store's buffer in UB is padded, so that each piece starts on 32 bytes.

    ## What it finds

    A transfer between GM and UB whose buffer the compiler has made larger than the data. It pads
    each element when the innermost stride in GM is not 1, and each row when rows are neither
    adjacent in GM nor a multiple of 32 bytes long. Broadcasts, reductions and transposes of such
    rows need the padding too.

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

    ```python
    a = tl.load(x + rows * 100 + tl.arange(0, 8)[None, :])
    ```
    """

    name = "unaligned-access"
    reads = "hivm"
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        for padded in unit.module.analysis(padded_transfers):
            action, data, buffer = verb(padded.transfer.op), padded.data, padded.buffer
            factor = round(buffer.elements / data.elements, 2)
            shape = list(buffer.shape[:-1] if buffer.shape[-1] == 1 else buffer.shape)
            reason, help = _explanation(padded)
            culprit = padded.culprit and user_location(padded.culprit.op)
            yield self.finding(
                padded.transfer.op,
                f"this {action} takes {factor:g}x its size in UB "
                f"({_size(buffer.bytes)} for {_size(data.bytes)})",
                details=[f"{reason}: {_shape(data.shape)} becomes {_shape(shape)}"],
                help=help,
                data={
                    "shape": list(data.shape),
                    "padded_shape": shape,
                    "dtype": data.element,
                    "factor": factor,
                    "bytes": data.bytes,
                    "padded_bytes": buffer.bytes,
                },
                cause=Related(culprit, "this access sets the layout") if culprit else None,
                cost=buffer.elements - data.elements,
                caret=action,
            )


def _explanation(padded: Padded) -> tuple[str, str]:
    """Why it is padded, and what to write instead."""
    data, culprit = padded.data, padded.culprit
    piece = data.element if padded.by_element else "row"
    effect = f"so each {piece} is padded to {'' if padded.by_element else 'a multiple of '}32 bytes"
    widen = f"make the last axis a multiple of {BLOCK_BYTES // data.element_bytes} elements long"
    if culprit is None:
        return f"an operation on the block needs aligned rows, {effect}", widen
    if culprit is not padded.transfer:
        line = (user_location(culprit.op) or Location("")).line
        other = f"the {verb(culprit.op)} on line {line}"
        return f"it shares its layout with {other}, {effect}", f"fix {other}, and this goes too"
    stride = culprit.gm.innermost_stride
    if stride == 1:
        row = (data.shape[-1] or 1) * data.element_bytes
        return f"its rows are {row} bytes long and not adjacent in GM, {effect}", widen
    reason = "an unknown stride" if stride is None else f"stride {stride}"
    help = "make the last axis contiguous"
    if stride is None:
        help += "; if the stride is always 1, leave it out or make it a `tl.constexpr`"
    elif verb(culprit.op) == "load":
        help += ", or load whole rows and select from them"
    return f"the last axis has {reason}, {effect}", help


def _shape(sizes: Sequence[int | None]) -> str:
    return "x".join(map(spelled, sizes))


def _size(count: int) -> str:
    return f"{count / 1024:.4g} KiB" if count >= 1024 else f"{count} B"
