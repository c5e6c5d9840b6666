from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir.hivm import BLOCK_BYTES, memref, spelled
from tritonpipe.ir.hivm_addresses import Indexing, indexing
from tritonpipe.ir.hivm_loops import Nest, access_loops
from tritonpipe.ir.hivm_transfers import Transfer, sides, transfers, verb
from tritonpipe.ir.locations import user_location
from tritonpipe.model.target import ASCEND_910

_REASONS = {
    "gather": "its index is loaded from memory (a gather)",
    "scatter": "its index is loaded from memory (a scatter)",
    "wrap-around": "its index wraps around (`%`)",
    "reversed": "its index runs backwards",
    "repeated": "its index is divided (`//`), so addresses repeat",
    "computed": "its index is not a sum of aranges times strides",
}
_LOAD_AND_GATHER = "load the range contiguously, then pick from it with `tl.gather`"
_REMEDIES = {
    "gather": f"if the table fits in UB, {_LOAD_AND_GATHER}",
    "scatter": "if the index is a permutation of a block, invert it, `tl.gather` the values and "
    "store them contiguously",
    "wrap-around": "drop the `%` and mask the tail; if it splits a flat index, give each axis its "
    "own `tl.arange`",
    "reversed": f"{_LOAD_AND_GATHER} and a reversed index",
    "repeated": "load each element once and repeat it with `tl.broadcast_to`; if `//` splits a flat "
    "index, give each axis its own `tl.arange`",
    "computed": f"write the index as `base + arange * stride` and mask it, or {_LOAD_AND_GATHER}",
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
    | `repeated` | has a `//` |
    | `reversed` | falls as the index rises |
    | `computed` | has other arithmetic that is not linear, such as `tl.where` or `tl.minimum` |
    | `strided` | has a constant innermost stride other than 1 |
    | `unknown-stride` | has an innermost stride that is known only at run time |

    Scalar loads and stores, loops that you wrote, and a pair of loads of the even and the odd
    elements, which the compiler merges, are not reported.

    ## Why it matters

    The transfer engine is fast on long contiguous runs. An index loop issues one scalar load or one
    transfer for each piece. A strided transfer moves one element for each 32-byte burst.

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

    Replace `r % n` with the mask `r < n`. Load a transposed tile along its contiguous axis and call
    `tl.trans`. If a stride is always 1, leave it out or make it a `tl.constexpr`. A gather of long
    rows, as in an embedding, is often the best there is: silence it with
    `# tritonpipe: ignore[discrete-access]`.
    """

    name = "discrete-access"
    reads = "hivm"
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        for nest in unit.module.analysis(access_loops):
            yield self._looped(nest, indexing(unit.module, nest))
        for transfer in unit.module.analysis(transfers):
            if transfer.gm.innermost_stride != 1:
                yield self._strided(transfer)

    def _looped(self, nest: Nest, index: Indexing) -> Finding:
        action = verb(nest.access)
        piece = memref(sides(nest.access)[0])
        assert piece is not None
        unit = "row" if piece.axes else "element"
        loaded = index.load and user_location(index.load)
        help = _REMEDIES[index.kind]
        if index.linear_trips and (short := index.linear_trips * piece.element_bytes) % BLOCK_BYTES:
            help = f"widen the rows from {short} bytes to a multiple of 32, and each moves whole"
        elif unit == "row" and index.load:
            help = "keep the rows long; where they are adjacent, as in a page, use a scalar index"
        return self.finding(
            nest.loops[0],
            f"this {action} moves one {unit} at a time, because {_REASONS[index.kind]}",
            details=[f"{nest} {action}s {piece} in each"],
            help=help,
            data={"kind": index.kind, "by": unit, "trip_count": nest.trips, "dtype": piece.element},
            cause=Related(loaded, "the index is loaded here") if loaded else None,
            cost=nest.least_trips * _ACCESS_COST,
            caret=action,
        )

    def _strided(self, transfer: Transfer) -> Finding:
        action, tile = verb(transfer.op), transfer.tile
        stride = transfer.gm.innermost_stride
        strides = ", ".join(map(spelled, tile.strides))
        if stride is None:
            problem = "an innermost stride that is unknown until run time"
        else:
            problem = f"an innermost stride of {stride}, not 1"
        return self.finding(
            transfer.op,
            f"this {action} has {problem}, so it moves one element at a time",
            details=[f"the {tile} block has strides [{strides}] in GM"],
            help=_stride_remedy(transfer),
            data={
                "kind": "unknown-stride" if stride is None else "strided",
                "shape": list(tile.shape),
                "strides": list(tile.strides),
                "dtype": tile.element,
            },
            cost=tile.elements,
            caret=action,
        )


_ACCESS_COST = 8
"""A trip to GM, against an operation on UB. It only orders findings."""


def _stride_remedy(transfer: Transfer) -> str:
    if any(stride == 1 for _, stride in transfer.gm.axes):
        return "put the axis of stride 1 last, and transpose the values with `tl.trans`"
    if transfer.gm.innermost_stride is None:
        return "if the stride is always 1, leave it out or make it a `tl.constexpr`"
    if verb(transfer.op) == "load":
        return "make the last axis contiguous, or load whole rows and select from them"
    return "make the last axis contiguous, or build whole rows (`tl.interleave`) and store those"
