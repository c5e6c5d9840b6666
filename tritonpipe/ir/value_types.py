"""The shapes and element sizes of Triton's types, including pointers, which are opaque types."""

import re
from functools import lru_cache
from math import prod
from typing import NamedTuple

from tritonpipe.ir.bindings import Type, mlir

_POINTER = re.compile(r"!tt\.ptr<(?:tensor<((?:\d+x)*))?([^,>]+)")
_WIDTH = re.compile(r"(?:[su]?i|b?f)(\d+)")


class ValueType(NamedTuple):
    """A tensor's or a scalar's type. As in Triton's analyses, a scalar has the shape `(1,)`."""

    shape: tuple[int, ...]
    element: str
    """Such as `i32` or `f16`. For pointers, what they point to."""
    bits: int
    """The size of `element`."""
    is_pointer: bool
    is_tensor: bool

    @property
    def bytes(self) -> int:
        return max(self.bits // 8, 1)

    @property
    def elements(self) -> int:
        return prod(self.shape)


def value_type(type: Type) -> ValueType:
    if isinstance(type, mlir.RankedTensorType):
        return _parse(str(type.element_type), tuple(type.shape) or (1,))
    return _parse(str(type), None)


def element_bits(element: str) -> int:
    """An index or a pointer has 64."""
    width = _WIDTH.match(element)
    return int(width[1]) if width else 64


@lru_cache(maxsize=1024)
def _parse(element: str, shape: tuple[int, ...] | None) -> ValueType:
    if pointer := _POINTER.match(element):
        block, element = pointer.groups()
        if block:
            shape = tuple(int(size) for size in block.split("x")[:-1])
    return ValueType(
        shape=shape or (1,),
        element=element,
        bits=element_bits(element),
        is_pointer=pointer is not None,
        is_tensor=shape is not None,
    )
