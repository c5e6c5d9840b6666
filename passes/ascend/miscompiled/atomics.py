"""Atomics that return the wrong value, or write nothing."""

from collections.abc import Iterator

from tritonpipe.ir import Module, Operation, attribute, users
from tritonpipe.ir.ascend import unwritten_stores

from .defect import Defect, Lowering, lowered

_LOAD = "hivm.hir.load"
_WRITES = ("hivm.hir.store", "memref.store")


def wrong_atomics(lowering: Lowering) -> Iterator[Defect]:
    for op in lowering.ttir.walk("tt.atomic_cas"):
        if users(op.results[0]) and _reads_after_writing(op, lowering.hivm):
            yield Defect(
                name="cas-result",
                op=op,
                message="this atomic returns the new value, and not the old one",
                evidence="HIVM loads the result after it has stored, so a spin lock never ends",
                help="for a flag of 0 and 1, use what `tl.atomic_or` returns",
            )
    for op in lowering.ttir.walk("tt.atomic_rmw", "tt.atomic_cas"):
        is_exchange = op.name == "tt.atomic_cas" or any(
            map(_is_exchange, lowered(op, lowering.adapter))
        )
        if is_exchange and lowered(op, lowering.adapter) and not _writes(op, lowering.hivm):
            yield Defect(
                name="dropped-exchange",
                op=op,
                message="this exchange never writes its value",
                evidence="ttadapter has the exchange, and HIVM has no store for it",
                help="where no other program uses that place, write `tl.load` and then `tl.store`",
            )


def lost_dots(lowering: Lowering) -> Iterator[Defect]:
    for alloc in lowering.hivm.walk("memref.alloc"):
        for store in unwritten_stores(alloc):
            for op in lowered(store, lowering.ttir):
                if op.name == "tt.atomic_rmw":
                    yield Defect(
                        name="lost-dot",
                        op=op,
                        message="this atomic gets garbage in place of its operand",
                        evidence="HIVM stores a UB buffer that nothing has written",
                        help="`tl.store` each program's part, and sum the parts afterwards",
                    )


def _is_exchange(op: Operation) -> bool:
    return getattr(attribute(op, "GenericAtomicRMW"), "value", "") == "exch"


def _writes(op: Operation, hivm: Module) -> bool:
    return any(part.name in _WRITES for part in lowered(op, hivm))


def _reads_after_writing(op: Operation, hivm: Module) -> bool:
    transfers = [part.name for part in lowered(op, hivm) if part.name in (_LOAD, *_WRITES)]
    return len(transfers) > 1 and transfers[-1] == _LOAD
