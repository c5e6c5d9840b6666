"""A load of one element at a loaded index, whose address loses its scalar part."""

from collections.abc import Iterator

from tritonpipe.ir import Operation, Value, constant, producer, shape

from .defect import Defect, Lowering, lowered


def dropped_bases(lowering: Lowering) -> Iterator[Defect]:
    for op in lowering.ttir.walk("tt.load"):
        if set(shape(op.results[0])) != {1} or not _has_moved_base(op.operands[0]):
            continue
        address = producer(op.operands[0])
        parts = (*lowered(op, lowering.adapter), *lowered(address, lowering.adapter))
        if any(map(_is_at_bare_index, parts)):
            yield Defect(
                name="dropped-base",
                op=op,
                message="this load ignores the scalar part of its offset",
                evidence="in ttadapter its address is the argument plus the loaded index alone",
                help="load the index as a scalar, and not as a tensor of one element",
            )


def _has_moved_base(pointer: Value) -> bool:
    """Whether it is `(argument + scalar) + tensor`."""
    moved = _through(pointer, "tt.addptr", "tt.splat")
    op = None if moved is None else producer(moved)
    return op is not None and op.name == "tt.addptr" and constant(op.operands[1]) != 0


def _is_at_bare_index(op: Operation) -> bool:
    if op.name != "memref.reinterpret_cast" or len(op.operands) != 2:
        return False
    is_argument = producer(op.operands[0]) is None
    return (
        is_argument and _through(op.operands[1], "arith.index_cast", "tensor.extract") is not None
    )


def _through(value: Value, *names: str) -> Value | None:
    """Follows first operands back through exactly these operations."""
    for name in names:
        if (op := producer(value)) is None or op.name != name:
            return None
        value = op.operands[0]
    return value
