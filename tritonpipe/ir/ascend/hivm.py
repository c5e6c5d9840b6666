"""The memrefs and operations of HIVM, the IR in which Ascend's buffers and loops are explicit."""

import re
from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from tritonpipe.ir.bindings import Operation, Type, Value, mlir
from tritonpipe.ir.locations import frames
from tritonpipe.ir.operations import element_type, operand_groups, shape
from tritonpipe.ir.value_types import value_type
from tritonpipe.ir.wording import dimensions
from tritonpipe.model.location import Location

BLOCK_BYTES = 32
"""The unit in which the vector core and its transfers address UB."""

ON_CHIP = {"ub": "UB", "cbuf": "L1", "cc": "L0C", "ca": "L0A", "cb": "L0B"}
"""The on-chip memories: each address space, and its name in Ascend's manuals."""

LOAD = "hivm.hir.load"
STORE = "hivm.hir.store"

_SPACE = re.compile(r"address_space<(\w+)>")
_DESTINATION = {"hivm.hir.varange": 0, "hivm.hir.vgather": 2, "hivm.hir.mmadL1": 6}
"""Which group of its operands an operation writes, where that is not the second."""
_ANY_NUMBER_OF_SOURCES = ("hivm.hir.vconcat", "hivm.hir.vinterleave")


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
    def row_bytes(self) -> int:
        """The length of the last axis."""
        return prod(size or 1 for size in self.shape[-1:]) * self.element_bytes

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
        return dimensions(*self.shape, self.element)


def memref(value: Value) -> MemRef:
    """The type of a value that is a memref."""
    type, sizes = value.type, shape(value)
    strides = _dense_strides(sizes)
    if isinstance(type.layout, mlir.StridedLayoutAttr):
        dynamic = type.is_dynamic_stride_or_offset
        strides = tuple(None if dynamic(stride) else stride for stride in type.layout.strides)
    element = value_type(element_type(value))
    return MemRef(_space(type), sizes, strides, element.element, element.bytes)


def lies_in(value: Value, space: str) -> bool:
    """Whether `value` is a memref in that memory."""
    return isinstance(value.type, mlir.MemRefType) and _space(value.type) == space


def provenance(op: Operation) -> tuple[Location, ...]:
    """Its whole call stack, which matches it with the operation that it was lowered from.

    All the operations that are lowered from one operation get that operation's location.
    """
    return tuple(frames(op.location))


def effects(op: Operation) -> tuple[list[Value], list[Value]]:
    """The values that an operation reads, and the memrefs that it writes."""
    name = op.name
    if name == "memref.store":
        return [op.operands[0]], [op.operands[1]]
    if not name.startswith("hivm.hir.") or len(op.results) or len(op.operands) < 2:
        return [], []
    groups = operand_groups(op) or [[operand] for operand in op.operands]
    at = _DESTINATION.get(name, 1)
    if name in _ANY_NUMBER_OF_SOURCES and len(groups[0]) == 1:
        at = len(groups) - 1
    written = [operand for operand in groups[at] if isinstance(operand.type, mlir.MemRefType)]
    sources = groups[:at] if at else groups[1:]
    return [operand for group in sources for operand in group], written


def _space(type: Type) -> str:
    found = _SPACE.search(str(type.memory_space))
    return found[1] if found else ""


def _dense_strides(sizes: Iterable[int | None]) -> tuple[int | None, ...]:
    strides: list[int | None] = []
    stride: int | None = 1
    for size in reversed(list(sizes)):
        strides.insert(0, stride)
        stride = None if stride is None or size is None else stride * size
    return tuple(strides)
