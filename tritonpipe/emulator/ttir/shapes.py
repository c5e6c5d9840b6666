"""Operations that make tensors, or move their elements."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import I32, Array, poison
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.values import compact, dense, rearrange, splat, with_batch_axis

ops = Registry()


def moving(op: Op, move: Callable[..., Array]) -> Compute:
    """Lifts a function of whole tensors, each with an equal first axis for programs."""
    shapes = [type.shape for type in op.operands]

    def on_arrays(*arrays: Array) -> Array:
        return compact(move(*equally_batched(arrays, shapes)))

    return lambda *values: rearrange(on_arrays, *values)


def equally_batched(arrays: Any, shapes: list[tuple[int, ...]]) -> list[Array]:
    wholes = [dense(array, shape) for array, shape in zip(arrays, shapes, strict=True)]
    count = max(map(len, wholes))
    return [np.broadcast_to(whole, (count, *whole.shape[1:])) for whole in wholes]


@ops.pure("tt.make_range")
def make_range(op: Op) -> Compute:
    values = np.arange(op.get("start"), op.get("end"), dtype=I32)
    return lambda: values


@ops.pure("tt.splat")
def splat_(op: Op) -> Compute:
    rank = op.result.rank
    return lambda scalar: rearrange(lambda array: splat(array, rank), scalar)


@ops.pure("tt.unsplat")
def unsplat(op: Op) -> Compute:
    return moving(op, lambda tensor: tensor.reshape(-1))


@ops.pure("tt.broadcast")
def broadcast(op: Op) -> Compute:
    return lambda tensor: tensor


@ops.pure("tt.expand_dims")
def expand_dims(op: Op) -> Compute:
    after = op.operands[0].rank - op.get("axis")
    index = (..., None, *(slice(None),) * after)
    return lambda tensor: rearrange(lambda a: a[index] if a.ndim > after else a, tensor)


@ops.pure("tt.reshape")
def reshape(op: Op) -> Compute:
    shape = op.result.shape
    return moving(op, lambda tensor: tensor.reshape(-1, *shape))


@ops.pure("tt.trans")
def trans(op: Op) -> Compute:
    rank, order = op.result.rank, [0, *(axis + 1 for axis in op.get("order"))]
    return lambda tensor: rearrange(
        lambda array: compact(with_batch_axis(array, rank).transpose(order)), tensor
    )


@ops.pure("tt.join")
def join(op: Op) -> Compute:
    return moving(op, lambda *halves: np.stack(halves, axis=-1))


@ops.pure("tt.split")
def split(op: Op) -> Compute:
    first, second = moving(op, lambda pairs: pairs[..., 0]), moving(op, lambda pairs: pairs[..., 1])
    return lambda pairs: (first(pairs), second(pairs))


@ops.pure("tt.cat")
def cat(op: Op) -> Compute:
    return moving(op, lambda *parts: np.concatenate(parts, axis=1))


@ops.pure("tt.gather")
def gather(op: Op) -> Compute:
    """An index outside the source gives poison."""
    axis, (source, chosen) = op.get("axis") + 1, op.operands
    size = source.shape[axis - 1]
    corner = tuple(slice(None if at == axis else n) for at, n in enumerate((None, *chosen.shape)))

    def run(tensor: Any, indices: Array) -> Any:
        is_inside = (indices >= 0) & (indices.astype(np.int64) < size)

        def move(array: Array) -> Array:
            safe = np.where(is_inside, indices, 0)
            whole, at = equally_batched((array, safe), [source.shape, chosen.shape])
            values = compact(np.take_along_axis(whole[corner], at, axis))
            return values if is_inside.all() else np.where(is_inside, values, poison(array.dtype))

        return rearrange(move, tensor)

    return run


@ops.pure("tt.histogram")
def histogram(op: Op) -> Compute:
    (bins,), shapes = op.result.shape, [op.operands[0].shape] * 2

    def run(values: Array, mask: Array = np.True_) -> Array:
        values, mask = equally_batched((values.astype(np.int64), mask), shapes)
        programs = len(values)
        keys = values.reshape(programs, -1) + np.arange(programs)[:, None] * bins
        counted = (mask & (values >= 0) & (values < bins)).reshape(programs, -1)
        counts = np.bincount(keys[counted], minlength=programs * bins)
        return compact(counts.reshape(programs, bins).astype(I32))

    return run
