"""Pointer arithmetic, loads and stores."""

import numpy as np

from tritonpipe.emulator.dtypes import Array, signed
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.ttir import windows
from tritonpipe.emulator.ttir.access import Accessor
from tritonpipe.emulator.ttir.pointers import Pointer

ops = Registry()


@ops.pure("tt.addptr")
def addptr(op: Op) -> Compute:
    itemsize = op.result.dtype.itemsize
    return lambda pointer, elements: pointer.plus(signed(elements), itemsize)


@ops.framed("tt.ptr_to_int")
def ptr_to_int(op: Op) -> Compute:
    return lambda frame, pointer: pointer.addresses(frame.context.memory)


@ops.framed("tt.int_to_ptr")
def int_to_ptr(op: Op) -> Compute:
    return lambda frame, addresses: Pointer.at(addresses, frame.context.memory)


@ops.framed("tt.load", "tt.atomic_load")
def load(op: Op) -> Compute:
    if windows.is_block_pointer(op.operands[0]):
        return windows.load_block(op)
    accessor = Accessor(op, op.result.shape, op.operands[0].dtype)
    if not op.result.is_pointer:
        return accessor.load

    def load_pointers(
        frame: Frame, pointer: Pointer, mask: Array | None = None, other: Pointer | None = None
    ) -> Pointer:
        memory = frame.context.memory
        addresses = accessor.load(frame, pointer, mask, other and other.addresses(memory))
        return Pointer.at(np.asarray(addresses), memory)

    return load_pointers


@ops.framed("tt.store", "tt.atomic_store")
def store(op: Op) -> Compute:
    if windows.is_block_pointer(op.operands[0]):
        return windows.store_block(op)
    accessor = Accessor(op, op.operands[0].shape, op.operands[0].dtype)
    if not op.operands[1].is_pointer:
        return accessor.store
    return lambda frame, pointer, stored, mask=None: accessor.store(
        frame, pointer, stored.addresses(frame.context.memory), mask
    )
