"""Pointers, which remember the argument that they came from."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import I64, Array
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.values import Composite


class Term:
    """One addend of a pointer's offsets."""

    __slots__ = ("_steps", "values")

    def __init__(self, values: Array) -> None:
        self.values = values
        self._steps: list[int] | None = None

    def steps(self, rank: int) -> list[int]:
        """The constant step along each axis from the last, up to the first axis that has none."""
        if self._steps is None:
            self._steps = _steps(self.values, rank)
        return self._steps


def _steps(values: Array, rank: int) -> list[int]:
    steps: list[int] = []
    while len(steps) < rank:
        size = values.shape[-1] if values.ndim else 1
        step = values.item(1) - values.item(0) if size > 1 else 0
        if size > 1:
            # The ends are compared in 64 bits, since a difference in 32 hides a wrap-around.
            ends = np.subtract(values[..., -1], values[..., 0], dtype=I64)
            if (ends != step * (size - 1)).any():
                break
            if size > 2 and (values[..., 1:] - values[..., :-1] != step).any():
                break
        steps.append(step)
        values = values[..., 0] if values.ndim else values
    return steps


class Pointer(Composite):
    """Lies `scale * sum(terms)` bytes past its origin.

    Terms of different shapes are kept apart, so that `base + rows[:, None] + columns` is three
    small arrays, and a step of a loop adds to a scalar.
    """

    __slots__ = ("origin", "scale", "terms")

    def __init__(self, origin: Array, scale: int, terms: Iterable[Term] = ()) -> None:
        self.origin = origin
        """An index into `Memory.origins`, or an array of them."""
        self.scale = scale
        self.terms = tuple(terms)

    @classmethod
    def at(cls, addresses: Array, memory: Memory) -> "Pointer":
        """Each address belongs to the allocation that it lies in."""
        distinct, inverse = np.unique(addresses, return_inverse=True)
        found, done = np.empty((2, len(distinct)), I64), 0
        while done < len(distinct):
            origin = memory.origin_at(int(distinct[done]))
            end = max(done + 1, int(np.searchsorted(distinct, origin.address + origin.span_bytes)))
            end = end if origin.name else done + 1
            found[:, done:end] = [[origin.index], [origin.address]]
            done = end
        origins, bases = found[:, inverse.reshape(addresses.shape)]
        is_one = (found[0] == found[0, 0]).all()
        return cls(found[0, 0] if is_one else origins, 1, [Term(addresses - bases)])

    def plus(self, elements: Array, itemsize: int) -> "Pointer":
        scale, terms = self.scale, self.terms
        if itemsize < scale:
            scale = itemsize
            terms = tuple(Term(term.values.astype(I64) * (self.scale // scale)) for term in terms)
        elif itemsize > scale:
            elements = elements.astype(I64) * (itemsize // scale)
        kept = []
        for term in terms:
            if term.values.shape == elements.shape:
                elements = np.add(term.values, elements, dtype=I64)
            else:
                kept.append(term)
        return Pointer(self.origin, scale, (*kept, Term(elements)))

    def offsets(self) -> Array:
        """In bytes from the origin."""
        total = np.int64(0)
        for values in sorted((term.values for term in self.terms), key=np.size):
            total = np.add(total, values, dtype=I64)
        return total * self.scale

    def addresses(self, memory: Memory) -> Array:
        return np.array([origin.address for origin in memory.origins])[self.origin] + self.offsets()

    def map(self, move: Callable[[Array], Array]) -> "Pointer":
        origin = move(self.origin) if self.origin.ndim else self.origin
        return Pointer(origin, self.scale, (Term(move(term.values)) for term in self.terms))

    def combine(self, others: Sequence[Any], move: Callable[..., Array]) -> "Pointer":
        pointers = [self, *others]
        origins = [pointer.origin for pointer in pointers]
        is_one = not any(map(np.ndim, origins)) and len(set(origins)) == 1
        origin = self.origin if is_one else move(*origins)
        return Pointer(origin, 1, [Term(move(*(pointer.offsets() for pointer in pointers)))])


class Window(Composite):
    """A block pointer or a descriptor: a base, and scalars that describe the tensor there."""

    __slots__ = ("base", "flags", "offsets", "shape", "strides")

    def __init__(
        self,
        base: Pointer,
        shape: Sequence[Array],
        strides: Sequence[Array],
        offsets: Sequence[Array] = (),
        flags: Sequence[Array] = (),
    ) -> None:
        self.base, self.shape, self.strides, self.offsets = base, shape, strides, offsets
        self.flags = flags
        """Whether a descriptor pads with NaN, and whether it rounds to tf32."""

    def _scalars(self) -> list[Sequence[Array]]:
        return [self.shape, self.strides, self.offsets, self.flags]

    def map(self, move: Callable[[Array], Array]) -> "Window":
        return Window(self.base.map(move), *(list(map(move, group)) for group in self._scalars()))

    def combine(self, others: Sequence[Any], move: Callable[..., Array]) -> "Window":
        groups = zip(*(window._scalars() for window in (self, *others)), strict=True)
        base = self.base.combine([other.base for other in others], move)
        return Window(base, *(list(map(move, *versions)) for versions in groups))
