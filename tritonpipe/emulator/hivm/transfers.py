"""Copies between GM, UB and L1, and atomic stores."""

from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import Array
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.hivm.attributes import address_space, choose, refuse
from tritonpipe.emulator.hivm.elementwise import in_f32
from tritonpipe.emulator.hivm.views import View
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.ir.ascend.hivm import BLOCK_BYTES

ops = Registry()

ATOMICS: dict[str, Compute | None] = {
    "none": None,
    "add": in_f32(np.add),
    "max": in_f32(np.maximum),
    "min": in_f32(np.minimum),
}
"""What the hardware can do on the way to GM. The compiler does the others under a lock."""


@ops.framed("hivm.hir.load")
def load(op: Op) -> Compute:
    refuse(op, "init_out_buffer")
    # The library is not told how much to pad on the right.
    _, _, pad_value, left_padding, _, _ = op.groups()
    has_value = choose(op, "pad_mode", {"PadNull": False, "PadValue": True}, "PadNull")
    location, pads = op.location, address_space(op.operands[1]) == "ub"

    def run(frame: Frame, *operands: Any) -> None:
        source, target = operands[:2]
        if 0 in source.shape:
            return
        target = _shaped_like(source, target)
        destination = target.array
        if pads:
            value = operands[pad_value[0]] if has_value and pad_value else 0
            _pad(source, target, int(operands[left_padding[0]]) if left_padding else 0, value)
        destination[...] = frame.context.read(source, location)

    return run


def _shaped_like(source: View, target: View) -> View:
    """The source says how much is copied."""
    if target.shape == source.shape:
        return target
    return target.with_layout(target.offset, source.shape, target.strides)


def _pad(source: View, target: View, left: int, value: Array) -> None:
    """A load fills `left` elements before each row, and those after it in the same 32 bytes."""
    if not target.shape:
        return
    *rows, length = target.shape
    if left > 0:
        start = target.offset - left * target.strides[-1]
        target.with_layout(start, (*rows, left), target.strides).array[...] = value
    size = target.dtype.itemsize
    right = -(target.start + length * size) % BLOCK_BYTES // size
    if right and _moves_whole_blocks(source, target, left):
        target.with_layout(target.offset + length, (*rows, right), target.strides).array[...] = (
            value
        )


def _moves_whole_blocks(source: View, target: View, left: int) -> bool:
    """Whether the library uses the transfer unit for the ends of the rows, and not scalar code."""
    size = target.dtype.itemsize
    rows = zip(target.shape[:-1], target.byte_strides, strict=False)
    unaligned_head = -(target.start - left * size) % BLOCK_BYTES
    return (
        source.strides[-1] == target.strides[-1] == 1
        and all(count == 1 or stride % BLOCK_BYTES == 0 for count, stride in rows)
        and unaligned_head < (left + target.shape[-1]) * size
    )


@ops.framed("hivm.hir.store")
def store(op: Op) -> Compute:
    combine, location = choose(op, "atomic_kind", ATOMICS, "none"), op.location

    def run(frame: Frame, source: View, target: View) -> None:
        target = _shaped_like(source, target)
        frame.context.write(target, source.array, location, combine or frame.context.atomic)

    return run


@ops.framed("hivm.hir.set_atomic")
def set_atomic(op: Op) -> Compute:
    combine = choose(op, "kind", ATOMICS)
    return lambda frame: setattr(frame.context, "atomic", combine)


@ops.pure("hivm.hir.copy")
def copy(op: Op) -> Compute:
    refuse(op, "pad_mode")

    def run(source: View, target: View) -> None:
        target = _shaped_like(source, target)
        target.write(source.read())

    return run
