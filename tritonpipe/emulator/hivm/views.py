"""Memrefs at run time, and the memories that they lie in."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from operator import lt

import numpy as np

from tritonpipe.emulator.dtypes import BOOL, Array, DType
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.memory import Origin
from tritonpipe.emulator.storage import reach

POISON = 0xFF
"""Every byte of a buffer at the start. It reads as NaN in each float type, and as -1."""

Shape = tuple[int, ...]


class Buffer:
    """Memory that no tensor lies in: UB, L1, L0C, or the runtime's workspace and locks."""

    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.data = np.empty(size, np.uint8)

    def poison(self) -> None:
        self.data.fill(POISON)


@dataclass(slots=True, eq=False)
class View:
    """A memref. `base` counts bytes from the start of `memory`, and the rest count elements.

    The vector core packs an `i1` as one bit, lowest first.
    """

    memory: Buffer | Origin
    base: int
    dtype: DType
    offset: int
    shape: Shape
    strides: Shape
    _array: Array | None = None

    def with_layout(self, offset: int, shape: Sequence[int], strides: Sequence[int]) -> "View":
        return View(self.memory, self.base, self.dtype, offset, tuple(shape), tuple(strides))

    @property
    def start(self) -> int:
        """Where its first element lies, in bytes."""
        return self.base + self.offset * self.dtype.itemsize

    @property
    def byte_strides(self) -> list[int]:
        return [stride * self.dtype.itemsize for stride in self.strides]

    @property
    def array(self) -> Array:
        """The elements of a view of a `Buffer`, in place. Here an `i1` takes a byte."""
        if self._array is None:
            self._array = self._in_place()
        return self._array

    def read(self) -> Array:
        """The elements as the vector core sees them. They may be in place."""
        if self.dtype != BOOL:
            return self.array
        _, _, bits = self._unpacked()
        return bits

    def write(self, values: Array) -> None:
        if self.dtype != BOOL:
            self.array[...] = values
            return
        packed, unpacked, bits = self._unpacked()
        bits[...] = values
        packed[...] = np.packbits(unpacked, bitorder="little")

    def contains(self, indices: Sequence[Array]) -> bool:
        """Whether `array` has this element."""
        if self._array is None:
            if not isinstance(self.memory, Buffer):
                return False
            try:
                self._array = self._in_place()
            except EmulationError:
                return False
        if len(indices) == 1:
            return 0 <= int(indices[0]) < self.shape[0]
        return all(map(lt, indices, self.shape)) and min(indices, default=0) >= 0

    def offsets(self) -> Array:
        """Where each element lies, in bytes."""
        axes = np.indices(self.shape, np.int64, sparse=True)
        return sum(map(np.multiply, axes, self.byte_strides), np.int64(self.start))

    def _in_place(self) -> Array:
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        low, high = reach(self.shape, self.byte_strides)
        data = self._checked(self.start + low, self.start + high + self.dtype.itemsize)
        return np.ndarray(self.shape, self.dtype, data, -low, self.byte_strides)

    def _unpacked(self) -> tuple[Array, Array, Array]:
        """The bytes that hold its bits, all the bits of those, and its own among them."""
        low, high = reach(self.shape, self.strides) if prod(self.shape) else (0, 0)
        first, last = (self.offset + low) // 8, (self.offset + high) // 8
        packed = self._checked(self.base + first, self.base + last + 1)
        unpacked = np.unpackbits(packed, bitorder="little")
        bits = np.ndarray(self.shape, BOOL, unpacked, self.offset - first * 8, self.strides)
        return packed, unpacked, bits

    def _checked(self, start: int, stop: int) -> Array:
        if not isinstance(self.memory, Buffer):
            raise EmulationError(f"a vector operation was given '{self.memory.name}' in GM")
        if min(self.shape, default=0) < 0:
            raise EmulationError(f"a block in {self.memory.name} has the shape {self.shape}")
        if start < 0 or stop > self.memory.data.size:
            raise EmulationError(f"an access to bytes {start} to {stop} leaves {self.memory.name}")
        return self.memory.data[start:stop]


def dense_strides(shape: Sequence[int]) -> Shape:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


def contents(operand: View | Array) -> Array:
    """The elements of an operand that may be a memref or a scalar."""
    return operand.read() if isinstance(operand, View) else operand
