"""The memrefs and operations of HIVM, the IR in which Ascend's buffers and loops are explicit."""

import re
from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from tritonpipe.ir.bindings import Operation, Value, mlir
from tritonpipe.ir.operations import element_type, shape
from tritonpipe.ir.value_flow import operand_groups
from tritonpipe.ir.value_types import value_type

BLOCK_BYTES = 32
"""The unit in which the vector core and its transfers address UB."""

LOAD = "hivm.hir.load"
STORE = "hivm.hir.store"

_SPACE = re.compile(r"address_space<(\w+)>")
_DESTINATION = {"hivm.hir.varange": 0, "hivm.hir.vgather": 2, "hivm.hir.mmadL1": 6}


class MemRef(NamedTuple):
    """A memref's type. None stands for a size or a stride that is known only at run time."""

    space: str
    """`gm`, `ub`, `cbuf` (L1) or `cc` (L0C)."""
    shape: tuple[int | None, ...]
    strides: tuple[int | None, ...]
    """In elements."""
    element: str
    element_bytes: int

    @property
    def elements(self) -> int:
        """A dynamic size counts as 1."""
        return prod(size or 1 for size in self.shape)

    @property
    def bytes(self) -> int:
        return self.elements * self.element_bytes

    @property
    def axes(self) -> list[tuple[int | None, int | None]]:
        """The size and stride of each axis that holds more than one element."""
        return [axis for axis in zip(self.shape, self.strides, strict=True) if axis[0] != 1]

    @property
    def innermost_stride(self) -> int | None:
        return self.axes[-1][1] if self.axes else 1

    @property
    def is_dense(self) -> bool:
        """Whether the elements are known to lie one after another."""
        sizes = [size for size, _ in self.axes]
        strides = [stride for _, stride in self.axes]
        return None not in strides and tuple(strides) == _dense_strides(sizes)

    def __str__(self) -> str:
        return "x".join([*map(spelled, self.shape), self.element])


def memref(value: Value) -> MemRef | None:
    """The type of `value`, if it is a memref."""
    type = value.type
    if not isinstance(type, mlir.MemRefType):
        return None
    sizes = shape(value)
    strides = _dense_strides(sizes)
    if isinstance(type.layout, mlir.StridedLayoutAttr):
        dynamic = type.is_dynamic_stride_or_offset
        strides = tuple(None if dynamic(each) else each for each in type.layout.strides)
    space = _SPACE.search(str(type.memory_space))
    element = value_type(element_type(value))
    return MemRef(space[1] if space else "", sizes, strides, element.element, element.bytes)


def lies_in(value: Value, space: str) -> bool:
    type = memref(value)
    return type is not None and type.space == space


def spelled(number: int | None) -> str:
    """A size or a stride as MLIR prints it."""
    return "?" if number is None else str(number)


def effects(op: Operation) -> tuple[list[Value], list[Value]]:
    """The values that an operation reads, and the memrefs that it writes."""
    name = op.name
    if name == "memref.store":
        return [op.operands[0]], [op.operands[1]]
    if not name.startswith("hivm.hir.") or len(op.results) or len(op.operands) < 2:
        return [], []
    groups = operand_groups(op) or [[operand] for operand in op.operands]
    at = _DESTINATION.get(name, 1)
    if name in ("hivm.hir.vconcat", "hivm.hir.vinterleave") and len(groups[0]) == 1:
        at = len(groups) - 1
    written = [each for each in groups[at] if isinstance(each.type, mlir.MemRefType)]
    return [each for group in groups[:at] or groups[1:] for each in group], written


def _dense_strides(sizes: Iterable[int | None]) -> tuple[int | None, ...]:
    strides: list[int | None] = []
    stride: int | None = 1
    for size in reversed(list(sizes)):
        strides.insert(0, stride)
        stride = stride and size and stride * size
    return tuple(strides)
