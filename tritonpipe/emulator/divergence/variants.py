"""Reruns ttir as another correct compiler or device might run it.

The language leaves some values undefined, fixes no order for programs or for the elements of a
reduction, and allows rounding errors. Each variant changes one of these things.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tritonpipe.emulator.divergence.rounding import ErrorModel, error_model
from tritonpipe.emulator.dtypes import (
    F32,
    F64,
    Array,
    DType,
    is_float,
    poison,
    to_float,
    unsigned,
    widen,
)
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.observer import Observer
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Builder, Compute, Entry, Form, Registry
from tritonpipe.emulator.ttir import TtirKernel
from tritonpipe.emulator.values import compact, dense
from tritonpipe.model.launch import Launch

_DIVISIONS = {f"arith.{name}{sign}i" for name in ("div", "rem", "ceildiv") for sign in "su"}
_SHIFTS = {"arith.shli", "arith.shrsi", "arith.shrui"}
_NOISE_SIZE = 65537


@dataclass(frozen=True)
class Variant:
    undefined: int = 0
    """If not 0, undefined values become garbage of this sign."""
    reverses_reductions: bool = False
    noise: int = 0
    """If not 0, inexact results get a random error. The opposite sign gives the opposite errors."""
    seed: int = 0
    approximates: bool = False
    """Whether the noise also covers the functions that libraries approximate."""


class Replay:
    """A launch, with the memory as it was before."""

    def __init__(
        self,
        ttir: TtirKernel,
        launch: Launch,
        signature: Mapping[str, Any],
        before: Memory,
        seconds: float | None,
    ) -> None:
        self.ttir, self.launch, self.signature, self.before = ttir, launch, signature, before
        self._seconds = seconds
        self._variant = Variant()
        self._rng = np.random.default_rng(0)

    @property
    def deadline(self) -> float | None:
        """For a run that starts now."""
        return None if self._seconds is None else time.monotonic() + self._seconds

    def run(
        self, variant: Variant | None = None, programs: Any = None, observer: Observer | None = None
    ) -> Memory:
        kernel, memory = self._varying if variant else self.ttir, self.before.copy()
        self._variant = variant or Variant()
        self._rng = np.random.default_rng(self._variant.seed)
        options = {"programs": programs, "deadline": self.deadline, "observer": observer}
        kernel.run(self.launch, self.signature, memory, **options)
        return memory

    @cached_property
    def _varying(self) -> TtirKernel:
        ops = Registry(self.ttir.ops)
        for name, (form, build) in self.ttir.ops.entries.items():
            if form in (Form.PURE, Form.FRAMED):
                ops.entries[name] = Entry(form, self._varied(build, form is Form.FRAMED))
        return TtirKernel(self.ttir.module, ops)

    def _varied(self, build: Builder, is_framed: bool) -> Builder:
        def build_varied(op: Op) -> Compute:
            compute = build(op)
            if op.name == "tt.load":
                return self._load(op, compute)
            if op.name == "tt.reduce":
                compute = self._reduce(op, compute)
            if undefined := _undefined_lanes(op):
                return self._with_garbage(compute, undefined)
            if model := error_model(op):
                return self._with_noise(compute, model, is_framed)
            return compute

        return build_varied

    def _garbage(self, dtype: DType) -> Array:
        """An integer stays small, since it may be the bound of a loop."""
        sign = self._variant.undefined
        return (
            np.float32(sign * 239).astype(dtype)
            if is_float(dtype)
            else np.int64(sign * 3).astype(dtype)
        )

    def _load(self, op: Op, load: Compute) -> Compute:
        """Lanes are undefined if they are masked with no `other`, or lie outside the tensor."""
        if op.result.is_pointer:
            return load
        dtype, lacks_other = op.result.dtype, len(op.operands) == 2

        def run(frame: Frame, *operands: Any) -> Array:
            if not self._variant.undefined:
                return load(frame, *operands)
            garbage = self._garbage(dtype)
            values: Array = load(frame, *operands, *[garbage] * lacks_other)
            if frame.context.memory.faults:
                values = np.where(unsigned(values) == unsigned(poison(dtype)), garbage, values)
            return values[()]

        return run

    def _reduce(self, op: Op, reduce: Compute) -> Compute:
        axis, shape = op.get("axis") + 1, op.operands[0].shape

        def run(frame: Frame, *tensors: Array) -> Any:
            if self._variant.reverses_reductions:
                tensors = tuple(compact(np.flip(dense(tensor, shape), axis)) for tensor in tensors)
            return reduce(frame, *tensors)

        return run

    def _with_garbage(self, compute: Compute, undefined: Compute) -> Compute:
        def run(*operands: Array) -> Array:
            result = compute(*operands)
            if not self._variant.undefined:
                return result
            mixed: Array = np.where(undefined(*operands), self._garbage(result.dtype), result)
            return mixed[()]

        return run

    def _with_noise(self, compute: Compute, model: ErrorModel, is_framed: bool) -> Compute:
        def run(*operands: Any) -> Array:
            result, variant = compute(*operands), self._variant
            if not variant.noise or (model.is_approximation and not variant.approximates):
                return result
            wide = widen(result)
            size = model.size(wide, *map(_widened, operands[is_framed:]))
            error = self._noise(np.broadcast_shapes(wide.shape, np.shape(size))) * size
            noisy = np.where(np.isfinite(error), wide + variant.noise * error, wide)
            return to_float(noisy.astype(wide.dtype), result.dtype)[()]

        return run

    def _noise(self, shape: tuple[int, ...]) -> Array:
        """Normally distributed. It is cut from a table, which is much faster than making it."""
        start, count = self._rng.integers(_NOISE_SIZE), int(np.prod(shape))
        if start + count <= self._table.size:
            return self._table[start : start + count].reshape(shape)
        return np.resize(self._table[start : start + _NOISE_SIZE], shape)

    @cached_property
    def _table(self) -> Array:
        return np.tile(np.random.default_rng(0).standard_normal(_NOISE_SIZE, F32), 4)


def _widened(value: Array) -> Array:
    return widen(value) if is_float(value.dtype) else value


def _undefined_lanes(op: Op) -> Compute | None:
    """A function of the operands that tells where the result is undefined."""
    if op.name in _DIVISIONS:
        return lambda dividend, divisor: divisor == 0
    if op.name == "tt.mod":
        # Releases of the compiler differ in whether a remainder has the sign of the divisor.
        return lambda dividend, divisor: (dividend < 0) != (divisor < 0)
    if op.name in _SHIFTS:
        return lambda value, count: unsigned(count) >= value.dtype.itemsize * 8
    if op.name in ("arith.fptosi", "arith.fptoui"):
        bits, is_signed = op.result.dtype.itemsize * 8, op.name == "arith.fptosi"
        low, end = (-(2.0 ** (bits - 1)), 2.0 ** (bits - 1)) if is_signed else (0.0, 2.0**bits)
        return lambda value: ~(((whole := np.trunc(value.astype(F64))) >= low) & (whole < end))
    return None
