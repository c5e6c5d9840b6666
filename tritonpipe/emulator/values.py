"""The values of a running kernel, for one program or for a batch of them.

A number or tensor is a numpy scalar or array that broadcasts to its type's shape, so a splat takes
no room. One that differs between the programs of a batch has one more axis, in front. Values are
never changed in place.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tritonpipe.emulator.dtypes import Array, DType


class Type(NamedTuple):
    """The type of a value in the IR."""

    shape: tuple[int, ...]
    """Empty for a scalar. A dynamic size is negative."""
    dtype: DType
    """That of its elements, or of what they point to. It is `object` if there is none."""
    is_pointer: bool
    text: str

    @property
    def rank(self) -> int:
        return len(self.shape)


class Composite(ABC):
    """A value that is made of several arrays, each with the shape of the value's type."""

    __slots__ = ()

    @abstractmethod
    def map(self, move: Callable[[Array], Array]) -> "Composite":
        """Applies a function that only moves elements."""

    @abstractmethod
    def combine(self, others: Sequence[Any], move: Callable[..., Array]) -> "Composite":
        """As `map`, for a function of this value and others of its type."""


def rearrange(move: Callable[..., Array], first: Any, *others: Any) -> Any:
    """`move(first, *others)` for any kind of value. It must only choose and move elements."""
    if isinstance(first, Composite):
        return first.combine(others, move) if others else first.map(move)
    return move(first, *others)


def with_batch_axis(value: Array, rank: int) -> Array:
    """The value with an axis for programs and one for each of its type's, some of size 1."""
    return (
        value if value.ndim > rank else value.reshape((1,) * (rank + 1 - value.ndim) + value.shape)
    )


def dense(value: Array, shape: tuple[int, ...]) -> Array:
    """The value with its whole shape, after an axis for programs that may be of size 1."""
    value = with_batch_axis(value, len(shape))
    return value if value.shape[1:] == shape else np.broadcast_to(value, (len(value), *shape))


def compact(value: Array) -> Array:
    """Drops the axis for programs where it has size 1."""
    return value[0] if len(value) == 1 else value


def splat(scalar: Array, rank: int) -> Array:
    """A scalar as a tensor of this rank."""
    return scalar.reshape(scalar.shape + (1,) * rank) if scalar.ndim else scalar


def take(value: Any, rank: int, programs: Array) -> Any:
    """The value in the programs at these positions of the batch."""

    def move(array: Array) -> Array:
        if array.ndim <= rank:
            return array
        return array[0] if len(array) == 1 else compact(array[programs])

    return rearrange(move, value)


def merge(parts: Sequence[tuple[Array, Sequence[Any]]], types: Sequence[Type]) -> list[Any]:
    """Undoes `take`. Each part has some positions of the batch, and their values."""
    count = sum(len(positions) for positions, _ in parts)

    def merged(index: int, rank: int) -> Any:
        def move(*arrays: Array) -> Array:
            if all(array is arrays[0] and array.ndim <= rank for array in arrays):
                return arrays[0]
            pieces = [with_batch_axis(array, rank) for array in arrays]
            shape = np.broadcast_shapes(*{piece.shape[1:] for piece in pieces})
            whole = np.empty((count, *shape), np.result_type(*{piece.dtype for piece in pieces}))
            for (positions, _), piece in zip(parts, pieces, strict=True):
                whole[positions] = piece
            return whole

        return rearrange(move, *(values[index] for _, values in parts))

    return [merged(index, type.rank) for index, type in enumerate(types)]


def uniform(scalar: Array) -> Array | None:
    """The value of a scalar, if all the programs agree on it."""
    if not scalar.ndim:
        return scalar
    return scalar[0] if (scalar == scalar[0]).all() else None
