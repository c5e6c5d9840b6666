from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir.ascend import Transfer, gm_transfers, locked_operations, provenance


@dataclass(frozen=True)
class UnlockedMaskedStore(Pass):
    """A masked store rewrites the elements that its mask leaves out, with no lock.

    ## What it finds

    A transfer can be cut to a range on each axis, as in `r < n`, but it cannot skip elements. A
    store with any other mask, such as one that depends on data, a triangle or every other element,
    becomes three steps in HIVM: load the whole block, select, and store the whole block.

    Masks that are ranges, scalar masks, atomics, and scatters, which test each element, are not
    reported. Nor is the same sequence under a lock, as later compilers emit it.

    ## Why it matters

    The store writes old values back to the masked-off addresses. If another program writes one of
    them in between, its value is lost. If the mask also guards the end of the tensor, as in
    `(r < n) & (a > 0)`, the block is read and written past that end.

    ## Example

    ```python
    tl.store(out + r, a, mask=(r < n) & (a > 0))
    ```

    ## Fix

    Keep only ranges in the mask, and choose the value with `tl.where`:

    ```python
    old = tl.load(out + r, mask=r < n)
    tl.store(out + r, tl.where(a > 0, a, old), mask=r < n)
    ```

    That still needs each block to belong to one program. Where programs share a block, zero it
    first and use `tl.atomic_add` with the mask.
    """

    name = "unlocked-masked-store"
    reads = "hivm"

    def run(self, unit: Unit) -> Iterator[Finding]:
        # The load that the compiler adds has the store's own location, which no user's load has.
        moves = unit.module.analysis(gm_transfers)
        loaded = {(provenance(move.op), move.gm_views[-1]) for move in moves if move.verb == "load"}
        locked = {op for held in unit.module.analysis(locked_operations).values() for op in held}
        for store in (move for move in moves if move.verb == "store" and move.op not in locked):
            place = provenance(store.op)
            if place and (place, store.gm_views[-1]) in loaded:
                yield self._report(store)

    def _report(self, store: Transfer) -> Finding:
        return self.finding(
            store.op,
            "this store rewrites the elements that its mask leaves out, with no lock",
            details=[
                f"the mask is not a range, so HIVM loads the {store.tile} block, selects, and "
                "stores all of it",
                "that can undo another program's store, or reach past the end of the tensor",
            ],
            help="keep only ranges such as `r < n` in the mask, load the old values, and choose "
            "with `tl.where`; if programs share the block, zero it first and use `tl.atomic_add`",
            data={"shape": list(store.tile.shape), "dtype": store.tile.element},
            cost=store.tile.elements,
            caret="store",
        )
