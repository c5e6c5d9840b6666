"""The operations that triton-ascend adds to ttir."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tritonpipe.emulator.dialects import arith
from tritonpipe.emulator.dtypes import BOOL, I64, Array, is_float, to_float, to_integer, widen
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.prepare import DYNAMIC, Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.ttir.access import Accessor
from tritonpipe.emulator.ttir.pointers import Pointer, Window
from tritonpipe.emulator.ttir.shapes import moving
from tritonpipe.emulator.ttir.windows import along, coordinates, locate
from tritonpipe.emulator.values import compact, dense, rearrange, splat, with_batch_axis
from tritonpipe.ir import attribute, users

ops = Registry()
ops.ignore("tt.annotation", "annotation.mark")


@ops.framed("tt.custom")
def custom(op: Op) -> Compute:
    """In ttir the cube's and the vector core's work is one sequence, which needs no signals."""
    if op.get("op_name") == "sync_block_all":
        # Every other program runs up to its own barrier before this one goes on.
        return lambda frame, *operands: frame.context.wait()
    if not op.get("op_name").startswith("sync_block"):
        raise op.unsupported(op.get("op_name"))
    return lambda *operands: None


@ops.pure("arith.trunci", "arith.fptosi", "arith.fptoui")
def narrowing_cast(op: Op) -> Compute:
    """`tl.cast` gives its `overflow_mode` in an annotation of the result."""
    modes = (attribute(user, "overflow_mode") for user in users(op.operation.results[0]))
    dtype = op.result.dtype
    if dtype == BOOL or not any(mode is not None and mode.value == "saturate" for mode in modes):
        return arith.cast(op)
    if op.name == "arith.trunci":
        limits = np.iinfo(dtype)
        return lambda value: np.clip(value, limits.min, limits.max).astype(dtype)
    target = np.dtype(f"u{dtype.itemsize}") if op.name == "arith.fptoui" else dtype
    return lambda value: to_integer(value, target).view(dtype)


@ops.pure("tt.mod")
def mod(op: Op) -> Compute:
    """The result has the divisor's sign, as in torch."""
    dtype = op.result.dtype
    if is_float(dtype):
        return lambda left, right: to_float(np.mod(widen(left), widen(right)), dtype)
    return np.mod


@ops.pure("tt.flip")
def flip(op: Op) -> Compute:
    axis = op.get("dim") % op.result.rank + 1
    return moving(op, lambda tensor: np.flip(tensor, axis))


@ops.pure("tt.sort")
def sort(op: Op) -> Compute:
    axis, is_descending = op.get("dim") % op.result.rank + 1, op.get("descending")

    def run(tensor: Array) -> Array:
        keys = widen(tensor) if is_float(tensor.dtype) else tensor
        ascending = np.sort(keys, axis).astype(tensor.dtype)
        return np.flip(ascending, axis) if is_descending else ascending

    return moving(op, run)


def _index(indices: Sequence[Array], shape: tuple[int, ...], tensor: Array) -> tuple[Array, ...]:
    """Selects from a tensor with an axis for programs. All the indices have equally many axes."""
    for index, size in zip(indices, shape, strict=True):
        if ((index < 0) | (index >= size)).any():
            raise EmulationError(f"an index lies outside a block of shape {shape}")
    return np.arange(len(tensor)).reshape(-1, *(1,) * (indices[0].ndim - 1)), *indices


@ops.pure("tensor.from_elements")
def from_elements(op: Op) -> Compute:
    """The frontend wraps a scalar in this, for an operation that takes only tensors."""
    if len(op.operands) != 1:
        raise op.unsupported("of several elements")
    rank = op.result.rank
    return lambda scalar: rearrange(lambda array: splat(array, rank), scalar)


@ops.pure("tensor.extract")
def extract(op: Op) -> Compute:
    shape = op.operands[0].shape

    def run(tensor: Any, *indices: Array) -> Any:
        def move(array: Array) -> Array:
            whole = dense(array, shape)
            return compact(whole[_index([at.reshape(-1) for at in indices], shape, whole)])

        return rearrange(move, tensor)

    return run


def _slice_indices(op: Op, shape: tuple[int, ...]) -> Callable[[Sequence[Array]], list[Array]]:
    """A function from the dynamic offsets, sizes and strides to the indices on each axis."""
    stated = op.get("static_offsets") + op.get("static_sizes") + op.get("static_strides")
    rank = len(shape)
    if len(stated) != 3 * rank:
        raise op.unsupported("that drops an axis")

    def indices(dynamic: Sequence[Array]) -> list[Array]:
        given = iter(dynamic)
        numbers = [splat(next(given) if n == DYNAMIC else np.int64(n), rank) for n in stated]
        steps = (along(np.arange(shape[at]), at, rank) * numbers[at - rank] for at in range(rank))
        return [with_batch_axis(numbers[at] + step, rank) for at, step in enumerate(steps)]

    return indices


@ops.pure("tensor.extract_slice")
def extract_slice(op: Op) -> Compute:
    shape, indices = op.operands[0].shape, _slice_indices(op, op.result.shape)

    def run(tensor: Any, *dynamic: Array) -> Any:
        def move(array: Array) -> Array:
            whole = dense(array, shape)
            return compact(whole[_index(indices(dynamic), shape, whole)])

        return rearrange(move, tensor)

    return run


@ops.framed("tensor.insert_slice")
def insert_slice(op: Op) -> Compute:
    shape, indices = op.result.shape, _slice_indices(op, op.operands[0].shape)

    def run(frame: Frame, part: Any, tensor: Any, *dynamic: Array) -> Any:
        def move(inserted: Array, array: Array) -> Array:
            whole = np.broadcast_to(array, (len(frame.programs), *shape)).copy()
            whole[_index(indices(dynamic), shape, whole)] = inserted
            return compact(whole)

        return rearrange(move, part, tensor)

    return run


def _dense_window(base: Pointer, shape: Sequence[Array]) -> Window:
    strides = [np.int64(1)]
    for size in shape[:0:-1]:
        strides.insert(0, strides[0] * size)
    return Window(base, shape, strides)


@ops.framed("tt.index_select_simd")
def index_select_simd(op: Op) -> Compute:
    """Reads past the source's shape are cut off, except on the indexed axis."""
    accessor = Accessor(op, op.result.shape, op.result.dtype)
    axis, rank = op.get("dim"), op.result.rank
    if op.operands[0].rank:
        raise op.unsupported("from a tensor of pointers")

    def run(frame: Frame, base: Pointer, chosen: Array, *sizes: Array) -> Array:
        indices = coordinates(sizes[rank:], accessor.shape)
        indices[axis] = along(chosen.astype(I64), axis, rank)
        window, checked = _dense_window(base, sizes[:rank]), set(range(rank)) - {axis}
        return accessor.load(frame, *locate(window, indices, accessor, checked))

    return run
