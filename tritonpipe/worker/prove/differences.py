"""Finds the elements that two runs left different, and drops those that rounding explains."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from tritonpipe.emulator.divergence.tolerance import MARGIN, NOISY_PAIRS
from tritonpipe.emulator.divergence.variants import Variant
from tritonpipe.emulator.dtypes import F64, SIGNATURE_DTYPES, Array, is_float, to_python, unsigned
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.storage import changed_ranges

Rerun = Callable[[Variant], Memory]
"""Runs the expected side again, as another correct compiler might."""


@dataclass
class Mismatch:
    """The differing elements of one storage, as offsets from an argument that lies in it."""

    argument: str
    offsets: Array
    expected: Array
    got: Array

    def __len__(self) -> int:
        return len(self.offsets)

    def __str__(self) -> str:
        got, expected = (to_python(values[0]) for values in (self.got, self.expected))
        return f"{self.argument}[{self.offsets[0]}] is {got}, and should be {expected}"

    def values_in(self, memory: Memory) -> Array:
        return memory.read(self.argument, self.offsets)

    def drop(self, are_explained: Array) -> None:
        kept = ~are_explained
        self.offsets, self.expected, self.got = (
            self.offsets[kept],
            self.expected[kept],
            self.got[kept],
        )


def mismatches(expected: Memory, got: Memory) -> list[Mismatch]:
    """Whole storages are compared, so a write beside a tensor is seen. All NaNs count as one."""
    arguments = {tensor.storage: name for name, tensor in reversed(expected.tensors.items())}
    written = sorted((expected.written | got.written) & arguments.keys())
    found = (_mismatch(arguments[storage], expected, got) for storage in written)
    return list(filter(len, found))


def _mismatch(argument: str, expected: Memory, got: Memory) -> Mismatch:
    tensor = expected.tensors[argument]
    dtype = SIGNATURE_DTYPES[tensor.dtype]
    storages = [memory.storages[tensor.storage] for memory in (expected, got)]
    positions = [np.empty(0, np.int64)]
    for start, stop in changed_ranges(*storages):
        shape, strides = ((stop - start) // dtype.itemsize,), (dtype.itemsize,)
        left, right = (unsigned(storage.view(start, shape, strides, dtype)) for storage in storages)
        positions.append(np.flatnonzero(left != right) + start // dtype.itemsize)
    offsets = np.unique(np.concatenate(positions)) - tensor.offset
    found = Mismatch(argument, offsets, *(side.read(argument, offsets) for side in (expected, got)))
    if is_float(dtype):
        found.drop(np.isnan(found.expected.astype(F64)) & np.isnan(found.got.astype(F64)))
    return found


def allow_tolerance(found: list[Mismatch], tolerance: float) -> None:
    for mismatch in found:
        room = tolerance * (1 + np.abs(mismatch.expected.astype(F64)))
        mismatch.drop(_is_near(mismatch.got, mismatch.expected, room))


def allow_rounding(found: list[Mismatch], rerun: Rerun, approximates: bool) -> None:
    """Gives each element as much room as random rounding errors move it.

    A fixed tolerance would be too tight for a sum that cancels, and too loose for a softmax over a
    long row, whose every value is tiny. At a step such as `floor`, only one of two opposite errors
    moves the element: that gives no room, but allows the value across the step.
    """
    allow_tolerance(found, 0)
    for seed in range(NOISY_PAIRS):
        if not any(found):
            return
        with suppress(EmulationError):
            variants = (
                Variant(noise=sign, seed=seed, approximates=approximates) for sign in (1, -1)
            )
            runs = list(map(rerun, variants))
            for mismatch in found:
                results = [mismatch.values_in(memory) for memory in runs]
                moves = [_distance(values, mismatch.expected) for values in results]
                room = MARGIN * np.nan_to_num(np.minimum(*moves), posinf=0)
                near = [
                    _is_near(mismatch.got, values, room) for values in (mismatch.expected, *results)
                ]
                mismatch.drop(np.logical_or.reduce(near))


def allow_undefined(found: list[Mismatch], rerun: Rerun) -> None:
    """Drops what depends on a value that Triton leaves open, such as a masked load's."""
    for sign in (1, -1):
        with suppress(EmulationError):
            if any(found):
                memory = rerun(Variant(undefined=sign))
                for mismatch in found:
                    mismatch.drop(
                        unsigned(mismatch.values_in(memory)) != unsigned(mismatch.expected)
                    )


def _distance(first: Array, second: Array) -> Array:
    return np.abs(first.astype(F64) - second.astype(F64))


def _is_near(got: Array, expected: Array, room: Array) -> Array:
    """The last digit of a float may always differ. An infinity or a NaN must stay what it is."""
    if not is_float(got.dtype):
        return got == expected
    info = ml_dtypes.finfo(got.dtype)  # type: ignore[no-untyped-call]
    got, expected = got.astype(F64), expected.astype(F64)
    least = float(info.eps) * np.abs(expected) + 4 * float(info.smallest_subnormal)
    is_same = (got == expected) | (np.isnan(got) & np.isnan(expected))
    return is_same | (np.isfinite(expected) & (_distance(got, expected) <= least + room))
