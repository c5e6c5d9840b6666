"""Block pointers and tensor descriptors."""

from collections.abc import Collection, Sequence

import numpy as np

from tritonpipe.emulator.dtypes import F32, I64, Array, DType, is_float, round_mantissa
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.ttir.access import Accessor
from tritonpipe.emulator.ttir.atomics import read_modify_write
from tritonpipe.emulator.ttir.pointers import Pointer, Window
from tritonpipe.emulator.values import Type, compact, splat, with_batch_axis

ops = Registry()

_PAD_NAN = 2
_REDUCE_KINDS = {1: "add", 2: "min", 3: "max", 6: "and", 7: "or", 8: "xor"}


def is_block_pointer(type: Type) -> bool:
    return type.text.startswith("!tt.ptr<tensor<")


def along(vector: Array, axis: int, rank: int) -> Array:
    """A 1-D tensor as one axis of a tensor of this rank."""
    sizes = [1] * rank
    sizes[axis] = -1
    vector = with_batch_axis(vector, 1)
    return compact(vector.reshape(len(vector), *sizes))


def coordinates(offsets: Sequence[Array], shape: tuple[int, ...]) -> list[Array]:
    """For each axis of a tensor, the indices that a block covers. It may lack leading axes."""
    rank, extra = len(shape), len(offsets) - len(shape)
    return [
        splat(offset.astype(I64), rank)
        + (along(np.arange(shape[axis]), axis, rank) if axis >= 0 else 0)
        for axis, offset in enumerate(offsets, -extra)
    ]


def locate(
    window: Window, indices: Sequence[Array], accessor: Accessor, checked: Collection[int]
) -> tuple[Pointer, Array | None]:
    """The pointers at these indices, and the mask that keeps the checked axes in the tensor."""
    rank, mask = len(accessor.shape), None
    pointer = window.base.map(lambda part: splat(part, rank))
    for axis, index in enumerate(indices):
        pointer = pointer.plus(index * splat(window.strides[axis], rank), accessor.dtype.itemsize)
        if axis in checked:
            inside = (index >= 0) & (index < splat(window.shape[axis], rank))
            if not inside.all():
                mask = inside if mask is None else mask & inside
    return pointer, mask


def _padding(is_nan: Array, dtype: DType, rank: int) -> Array | None:
    if not is_float(dtype) or not is_nan.any():
        return None
    return splat(np.where(is_nan, np.nan, 0).astype(dtype), rank)


@ops.pure("tt.make_tensor_ptr")
def make_tensor_ptr(op: Op) -> Compute:
    rank = len(op.operands) // 3
    return lambda base, *sizes: Window(base, sizes[:rank], sizes[rank:-rank], sizes[-rank:])


@ops.pure("tt.advance")
def advance(op: Op) -> Compute:
    def run(window: Window, *steps: Array) -> Window:
        offsets = [offset + step for offset, step in zip(window.offsets, steps, strict=True)]
        return Window(window.base, window.shape, window.strides, offsets)

    return run


def load_block(op: Op) -> Compute:
    accessor, checked = Accessor(op, op.result.shape, op.result.dtype), op.get("boundaryCheck", [])
    other = _padding(np.bool_(op.get("padding") == _PAD_NAN), accessor.dtype, 0)

    def run(frame: Frame, window: Window) -> Array:
        indices = coordinates(window.offsets, accessor.shape)
        return accessor.load(frame, *locate(window, indices, accessor, checked), other)

    return run


def store_block(op: Op) -> Compute:
    stored, checked = op.operands[1], op.get("boundaryCheck", [])
    accessor = Accessor(op, stored.shape, stored.dtype)

    def run(frame: Frame, window: Window, values: Array) -> None:
        pointer, mask = locate(window, coordinates(window.offsets, stored.shape), accessor, checked)
        accessor.store(frame, pointer, values, mask)

    return run


@ops.pure("tt.make_tensor_descriptor")
def make_tensor_descriptor(op: Op) -> Compute:
    rank, flags = len(op.operands) // 2, (np.bool_(op.get("padding") == _PAD_NAN), np.False_)
    return lambda base, *sizes: Window(base, sizes[:rank], sizes[rank:], flags=flags)


def _described(
    op_name: str, window: Window, offsets: Sequence[Array], accessor: Accessor
) -> tuple[Pointer, Array | None]:
    if op_name in ("tt.descriptor_gather", "tt.descriptor_scatter"):
        rows, first_column = offsets
        columns = splat(first_column, 2) + np.arange(accessor.shape[1])
        indices = [along(rows.astype(I64), 0, 2), columns]
    else:
        indices = coordinates(offsets, accessor.shape)
    return locate(window, indices, accessor, range(len(indices)))


@ops.framed("tt.descriptor_load", "tt.descriptor_gather")
def descriptor_load(op: Op) -> Compute:
    name, (shape, dtype, *_) = op.name, op.result
    accessor = Accessor(op, shape, dtype)

    def run(frame: Frame, window: Window, *offsets: Array) -> Array:
        pads_with_nan, rounds = window.flags
        other = _padding(pads_with_nan, dtype, len(shape))
        values = accessor.load(frame, *_described(name, window, offsets, accessor), other)
        if dtype == F32 and rounds.any():
            return np.where(splat(rounds, len(shape)), round_mantissa(values, 10), values)
        return values

    return run


@ops.framed("tt.descriptor_store", "tt.descriptor_scatter", "tt.descriptor_reduce")
def descriptor_store(op: Op) -> Compute:
    name, position = op.name, 2 if op.name == "tt.descriptor_scatter" else 0
    stored = op.operands[1 + position]
    accessor = Accessor(op, stored.shape, stored.dtype)
    write: Compute = accessor.store
    if name == "tt.descriptor_reduce":
        if (kind := _REDUCE_KINDS.get(op.get("kind"))) is None:
            raise op.unsupported("that increments or decrements")
        if kind in ("min", "max") and "xui" in op.operands[0].text:
            kind = f"u{kind}"
        write = read_modify_write(accessor, kind, is_read=False)

    def run(frame: Frame, window: Window, *operands: Array) -> None:
        offsets = operands[:position] + operands[position + 1 :]
        pointer, mask = _described(name, window, offsets, accessor)
        write(frame, pointer, operands[position], mask)

    return run
