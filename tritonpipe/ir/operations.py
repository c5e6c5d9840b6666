"""Questions about any operation or value, whatever its dialect."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

from tritonpipe.ir.bindings import Attribute, Operation, Type, Value, mlir


def attribute(op: Operation, name: str) -> Attribute | None:
    """An attribute or a property. The bindings find the latter by name but do not list them."""
    try:
        return op.attributes[name]
    except KeyError:
        return None


def argument_attributes(function: Operation, argument: Value) -> Any:
    """The attributes of one argument of a function, by name."""
    by_position = attribute(function, "arg_attrs")
    return by_position[argument.arg_number] if by_position else {}


def operand_groups(op: Operation) -> list[list[Value]]:
    """The operands of an operation that has optional ones, in the groups that it declares."""
    operands = list(op.operands)
    ends = accumulate(attribute(op, "operandSegmentSizes") or (), initial=0)
    return [operands[start:end] for start, end in pairwise(ends)]


def producer(value: Value) -> Operation | None:
    """The operation that made `value`, or None for a block argument."""
    owner = value.owner
    return None if isinstance(owner, mlir.Block) else owner.operation


def users(value: Value) -> list[Operation]:
    return [use.owner.operation for use in value.uses]


def nested(op: Operation) -> Iterator[Operation]:
    """Every operation inside `op`, in program order."""
    for region in op.regions:
        for block in region.blocks:
            for view in block.operations:
                child = view.operation
                yield child
                yield from nested(child)


def ancestors(op: Operation) -> Iterator[Operation]:
    """The operations around `op`, innermost first."""
    while (op := op.parent) is not None:
        yield op


def constant(value: Value) -> int | float | None:
    """The number that an `arith.constant` holds, alone or in every element."""
    op = producer(value)
    if op is None or op.name != "arith.constant":
        return None
    held = op.attributes["value"]
    if isinstance(held, mlir.DenseElementsAttr):
        if not held.is_splat:
            return None
        held = held.get_splat_value()
    number: int | float | None = getattr(held, "value", None)
    return number


def shape(value: Value) -> tuple[int | None, ...]:
    """The sizes of a tensor or memref, with None for a dynamic one. A scalar has none."""
    if not isinstance(value.type, mlir.ShapedType):
        return ()
    return tuple(size if size >= 0 else None for size in value.type.shape)


def element_type(value: Value) -> Type:
    return value.type.element_type if isinstance(value.type, mlir.ShapedType) else value.type


def polls(op: Operation) -> bool:
    """Whether it may read what another program writes meanwhile, as a loop that waits does."""
    is_volatile = getattr(attribute(op, "isVolatile"), "value", False)
    return is_volatile or ("atomic" in op.name and any(map(users, op.results)))
