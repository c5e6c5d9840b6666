from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import Module, dimensions, estimated_runs, user_location
from tritonpipe.ir.ascend import (
    ASCEND_910,
    BLOCK_BYTES,
    MemRef,
    Nest,
    Transfer,
    access_loops,
    gm_transfers,
    stride_argument,
    stride_remedy,
)

from .addresses import has_linear_rows, indexing

_TRIP_COST = 8 * 64
"""The rough cost of one access to GM, in elements of vector work. It only orders findings."""

_GATHER = "load the range contiguously, then pick from it with `tl.gather`"
_SPLIT = "if it splits a flat index, give each axis its own `tl.arange`"
# What is wrong with the index, and what to write instead.
_KINDS = {
    "gather": ("is loaded from memory (a gather)", f"if the table fits in UB, {_GATHER}"),
    "scatter": (
        "is loaded from memory (a scatter)",
        "if it permutes a block, `tl.gather` the values by its inverse and store them contiguously",
    ),
    "wrap-around": (
        "wraps around (`%`)",
        "if the `%` only keeps the tail in bounds, drop the `%` and mask the tail; if the data "
        f"does wrap, move the range whole and rotate it with `tl.gather`; {_SPLIT}",
    ),
    "repeated": (
        "is divided (`//` or `>>`), so addresses repeat",
        f"load each element once and repeat it with `tl.broadcast_to`; {_SPLIT}",
    ),
    "reversed": ("runs backwards", "move the range forwards, and reverse it with `tl.gather`"),
    "computed": (
        "is not of the form `base + arange * stride`",
        "if the range fits in UB, move it whole and rearrange it with `tl.gather`. Keep any clamp: "
        "unless a mask is a plain range, Ascend reaches the addresses that it leaves out too",
    ),
}


@dataclass(frozen=True)
class DiscreteAccess(Pass):
    """A load, store or atomic reaches global memory in pieces, not as contiguous runs.

    ## What it finds

    An access that the compiler does element by element or row by row in a loop
    (`ExtractedLoadOrStore` in HIVM), and a block transfer whose innermost stride in GM is not 1.
    `data["kind"]` says which:

    | Kind | The address |
    | --- | --- |
    | `gather`, `scatter` | depends on loaded values |
    | `wrap-around` | has a `%` |
    | `repeated` | has a `//` or a `>>` |
    | `reversed` | falls as the index rises |
    | `computed` | has other arithmetic that is not linear, such as `tl.where` or `tl.minimum` |
    | `strided` | has a constant innermost stride other than 1 |
    | `unknown-stride` | has an innermost stride that is known only at run time |

    Scalar loads and stores and loops that you wrote are not reported. Nor are loads of the even and
    the odd elements, where the compiler makes them one contiguous load.

    ## Why it matters

    The transfer engine is fast on long contiguous runs. An index loop issues one scalar load or one
    transfer for each piece. A strided transfer moves each element as a burst of its own.

    ## Example

    ```python
    i = tl.load(index + r)
    a = tl.load(table + i)  # one scalar load from GM for each element
    ```

    ## Fix

    Move contiguous runs, and rearrange them in UB:

    ```python
    whole = tl.load(table + tl.arange(0, SIZE))
    a = tl.gather(whole, tl.load(index + r), 0)
    ```

    Where `r % n` only guards the tail, use the mask `r < n`. Do not drop a clamp for a mask: a load
    whose mask is not a plain range reads all of its addresses.

    Load a transposed tile along its contiguous axis and call
    `tl.trans`. If a stride is always 1, leave it out or make it a `tl.constexpr`. A gather of long
    rows, as in an embedding, is often the best there is: silence it with
    `# tritonpipe: ignore[discrete-access]`.
    """

    name = "discrete-access"
    reads = "hivm"
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        nests = unit.module.analysis(access_loops)
        yield from (self._looped(unit.module, nest) for nest in nests)
        looped = {nest.access for nest in nests}
        for transfer in unit.module.analysis(gm_transfers):
            if transfer.gm.innermost_stride != 1 and transfer.op not in looped:
                yield self._strided(unit, transfer)

    def _looped(self, module: Module, nest: Nest) -> Finding:
        action, piece = nest.verb(module), nest.piece
        by = "row" if piece.axes else "element"
        index = indexing(module, nest)
        kind: str = index.kind
        if index.kind == "loaded":
            kind = "gather" if action == "load" else "scatter"
        problem, help = _KINDS[kind]
        place = user_location(index.origin) if index.origin else None
        return self.finding(
            nest.loops[0],
            f"this {action} moves one {by} at a time, because its index {problem}",
            details=[f"it became {nest.trips}, each of which moves {piece}"],
            help=_row_remedy(module, nest, kind, piece) or help,
            data={"kind": kind, "by": by, "trip_count": nest.trips.total, "dtype": piece.element},
            cause=Related(place, "the index comes from here") if place else None,
            cost=nest.trips.least * _TRIP_COST * estimated_runs(nest.loops[0].parent),
            caret=action,
        )

    def _strided(self, unit: Unit, transfer: Transfer) -> Finding:
        stride = transfer.gm.innermost_stride
        # A mask that leaves one column makes the stride between rows the innermost.
        tile = transfer.tile if transfer.tile.innermost_stride == stride else transfer.gm
        name = stride_argument(unit.module, transfer, unit.signature)
        problem = "is unknown until run time" if stride is None else f"is {stride}"
        if name:
            problem = f"(`{name}`) {problem}"
        details = [
            f"the {tile} block has strides [{dimensions(*tile.strides, separator=', ')}] in GM"
        ]
        if name and unit.args.get(name) == 1:
            details.append(f"`{name}` is 1 in this launch, but the kernel is not specialized on it")
        if transfer.op.name == "hivm.hir.fixpipe":
            details.append("the cube stores it with fixpipe, which takes only the first of them")
        return self.finding(
            transfer.site,
            f"this {transfer.verb} is not contiguous, because its innermost stride {problem}",
            details=details,
            help=stride_remedy(transfer, name),
            data={
                "kind": "unknown-stride" if stride is None else "strided",
                "shape": list(tile.shape),
                "strides": list(tile.strides),
                "dtype": tile.element,
            },
            cost=tile.elements * BLOCK_BYTES / tile.element_bytes * estimated_runs(transfer.op),
            caret=transfer.verb,
        )


def _row_remedy(module: Module, nest: Nest, kind: str, piece: MemRef) -> str | None:
    """Advice for an access in which only the choice of rows is irregular."""
    if kind not in ("gather", "scatter"):
        return None
    if piece.axes:
        return "keep the rows long; where they are adjacent, as in a page, use a scalar index"
    if not has_linear_rows(module, nest):
        return None
    row_bytes = (nest.trips.counts[-1] or 1) * piece.element_bytes
    if row_bytes % BLOCK_BYTES:
        return (
            "pad the tensors to widen the rows from "
            f"{row_bytes} bytes to a multiple of 32, and each moves whole"
        )
    return "loop over the rows with a scalar index, so that each moves whole even under a mask"
