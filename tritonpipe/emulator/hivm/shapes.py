"""Vector operations that make or move elements, and do no arithmetic on them."""

from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import I64, Array
from tritonpipe.emulator.hivm.attributes import choose
from tritonpipe.emulator.hivm.views import Buffer, View, contents
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry

ops = Registry()


@ops.pure("hivm.hir.vbrc")
def vbrc(op: Op) -> Compute:
    return lambda source, target, *scratch: target.write(contents(source))


@ops.pure("hivm.hir.varange")
def varange(op: Op) -> Compute:
    has_offset = bool(op.groups()[1])

    def run(target: View, *numbers: Array) -> None:
        offset, *steps = numbers if has_offset else (I64.type(0), *numbers)
        axes = np.indices(target.shape, I64, sparse=True)
        target.write(sum(map(np.multiply, axes, steps), offset))

    return run


@ops.pure("hivm.hir.vtranspose")
def vtranspose(op: Op) -> Compute:
    permutation = op.get("permutation")
    return lambda source, target, *scratch: target.write(source.read().transpose(permutation))


@ops.pure("hivm.hir.vflip")
def vflip(op: Op) -> Compute:
    axis = op.get("flip_axis")
    return lambda source, target: target.write(np.flip(source.read(), axis))


@ops.pure("hivm.hir.vinterleave")
def vinterleave(op: Op) -> Compute:
    count = len(op.groups()[0])

    def run(*operands: Any) -> None:
        channels, target = [source.read() for source in operands[:count]], operands[count]
        target.write(np.stack(channels, axis=-1).reshape(target.shape))

    return run


@ops.pure("hivm.hir.vdeinterleave")
def vdeinterleave(op: Op) -> Compute:
    first = choose(op, "index_mode", {"CHANNEL_0": 0, "CHANNEL_1": 1}, "ALL_CHANNELS")
    count = op.get("channel_num", 2)

    def run(source: View, target: View) -> None:
        # The compiler also uses it to make a strided view dense: the gaps are the other channels.
        is_strided = source.shape == target.shape
        target.write(source.read() if is_strided else source.read()[..., first::count])

    return run


@ops.pure("hivm.hir.vgather")
def vgather(op: Op) -> Compute:
    def run(source: View, indices: View, target: View, *scratch: View) -> None:
        """The indices become addresses, so one past the row reads whatever lies there in UB."""
        assert isinstance(source.memory, Buffer)
        *rows, length = source.shape
        starts = source.with_layout(source.offset, (*rows, 1), source.strides).offsets()
        steps = indices.read().astype(I64) * (source.strides[-1] if length > 1 else 0)
        everything = source.memory.data.view(source.dtype)
        target.write(everything.take(starts // source.dtype.itemsize + steps, mode="wrap"))

    return run
