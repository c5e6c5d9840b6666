"""A comparison of bools whose scalar side goes through a signed conversion."""

from collections.abc import Iterator

from tritonpipe.ir import Module, Operation, Value, constant, element_type, producer
from tritonpipe.ir.ascend import BufferFlow

from .defect import Defect, Lowering, lowered


def wrong_comparisons(lowering: Lowering) -> Iterator[Defect]:
    for op in lowering.adapter.walk("arith.cmpi"):
        if not _is_bool(op.operands[0]):
            continue
        comparisons = (new for new in lowered(op, lowering.hivm) if new.name == "hivm.hir.vcmp")
        if any(_has_signed_true(comparison, lowering.hivm) for comparison in comparisons):
            yield Defect(
                name="bool-comparison",
                op=op,
                message="this comparison of bools is wrong wherever its scalar side is true",
                evidence="in HIVM both are fp16: the scalar's true is -1, and the tensor's 1",
                help="write `a ^ b` for `a != b`, and `~(a ^ b)` for `a == b`",
            )


def _has_signed_true(comparison: Operation, hivm: Module) -> bool:
    flow = hivm.analysis(BufferFlow)
    sides = list(comparison.operands)[:2]
    writers = (op for side in sides for op in flow.writers[flow.buffer(side)])
    broadcast = (op.operands[0] for op in writers if op.name == "hivm.hir.vbrc")
    return any(map(_is_signed_true, (*sides, *broadcast)))


def _is_signed_true(scalar: Value) -> bool:
    """The compiler folds the conversion of a constant."""
    op = producer(scalar)
    converted = op is not None and op.name == "arith.sitofp" and _is_bool(op.operands[0])
    return converted or constant(scalar) == -1


def _is_bool(value: Value) -> bool:
    return str(element_type(value)) == "i1"
