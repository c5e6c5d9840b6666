"""Making memrefs, and changing their layout."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from operator import mul
from typing import Any

from tritonpipe.emulator.dtypes import I64, Array
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.hivm.attributes import address_space, element_dtype, is_memref, mixed
from tritonpipe.emulator.hivm.views import Buffer, View, dense_strides
from tritonpipe.emulator.prepare import DYNAMIC, Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.ir import mlir
from tritonpipe.ir.ascend import unwritten_stores
from tritonpipe.ir.ascend.hivm import ON_CHIP

ops = Registry()


def _cached(op: Op, make: Compute) -> Compute:
    """Views on the chip repeat from trip to trip, and each keeps its array once it is made."""
    return lru_cache(maxsize=64)(make) if address_space(op.result) in ON_CHIP else make


def _result_shape(op: Op, positions: range) -> Compute:
    return mixed([DYNAMIC if size < 0 else size for size in op.result.shape], positions)


@ops.framed("hivm.hir.pointer_cast")
def pointer_cast(op: Op) -> Compute:
    addresses, sizes = op.groups()
    space, dtype = address_space(op.result), element_dtype(op, op.result)
    shape_of = _result_shape(op, range(len(sizes)))
    layout = op.operation.result.type.layout
    offset, strides = 0, None
    if isinstance(layout, mlir.StridedLayoutAttr):
        offset, strides = layout.offset, tuple(layout.strides)
        if DYNAMIC in (offset, *strides):
            raise op.unsupported(f"to {op.result.text}")

    def make(memory: Any, base: Array, *sizes: Array) -> View:
        shape = tuple(shape_of(sizes))
        return View(memory, int(base), dtype, offset, shape, strides or dense_strides(shape))

    cached = _cached(op, make)

    def in_turn(frame: Frame, *operands: Array) -> View:
        """Multi-buffering. Since 1.1.0 the compiler turns this into a choice among casts."""
        core, count = frame.context, len(addresses)
        visit = core.visits[make]
        core.visits[make] += 1
        view: View = cached(core.buffers[space], operands[visit % count], *operands[count:])
        return view

    if len(addresses) > 1:
        return in_turn
    if space in ON_CHIP:
        return lambda frame, *operands: cached(frame.context.buffers[space], *operands)

    def in_gm(frame: Frame, address: Array, *sizes: Array) -> View:
        origin = frame.context.memory.origin_at(int(address))
        return make(origin, int(address) - origin.address, *sizes)

    return in_gm


@ops.pure("memref.alloc")
def alloc(op: Op) -> Compute:
    """Where a buffer lies does not matter if nothing writes it: it holds garbage anywhere."""
    if not unwritten_stores(op.operation):
        raise op.unsupported("of a buffer that the compiler gave no address")
    return alloca(op)


@ops.pure("memref.alloca")
def alloca(op: Op) -> Compute:
    dtype, shape_of = element_dtype(op, op.result), _result_shape(op, op.groups()[0])

    def run(*sizes: Array) -> View:
        shape = tuple(shape_of(sizes))
        stack = Buffer("the stack", prod(shape) * dtype.itemsize)
        stack.poison()
        return View(stack, 0, dtype, 0, shape, dense_strides(shape))

    return run


@ops.pure("memref.view")
def view(op: Op) -> Compute:
    dtype, shape_of = element_dtype(op, op.result), _result_shape(op, range(len(op.operands) - 2))

    def run(source: View, shift: Array, *sizes: Array) -> View:
        shape = tuple(shape_of(sizes))
        return View(source.memory, source.base + int(shift), dtype, 0, shape, dense_strides(shape))

    return _cached(op, run)


@ops.pure("memref.cast", "memref.memory_space_cast")
def cast(op: Op) -> Compute:
    return lambda source: source


@ops.pure("hivm.hir.bitcast", "builtin.unrealized_conversion_cast")
def bitcast(op: Op) -> Compute:
    """The second is what remains of a cast between pointers."""
    if not all(map(is_memref, (*op.operands, *op.results))):
        raise op.unsupported(f"to {op.result.text}")
    dtype = element_dtype(op, op.result)
    return _cached(
        op, lambda old: View(old.memory, old.base, dtype, old.offset, old.shape, old.strides)
    )


def _offsets_sizes_strides(op: Op) -> list[Compute]:
    names = "static_offsets", "static_sizes", "static_strides"
    return [mixed(op.get(name), at) for name, at in zip(names, op.groups()[1:], strict=True)]


@ops.pure("memref.reinterpret_cast")
def reinterpret_cast(op: Op) -> Compute:
    offsets, sizes, strides = _offsets_sizes_strides(op)
    return _cached(
        op, lambda *given: given[0].with_layout(*offsets(given), sizes(given), strides(given))
    )


@ops.pure("memref.subview")
def subview(op: Op) -> Compute:
    offsets, sizes, steps = _offsets_sizes_strides(op)
    kept = _kept_axes(op.get("static_sizes"), op.result.shape)

    def run(*given: Any) -> View:
        source: View = given[0]
        offset = source.offset + sum(map(mul, offsets(given), source.strides))
        shape, strides = sizes(given), list(map(mul, steps(given), source.strides))
        return source.with_layout(offset, [shape[at] for at in kept], [strides[at] for at in kept])

    return _cached(op, run)


def _kept_axes(sizes: Sequence[int], result: Sequence[int]) -> list[int]:
    """A subview may drop axes of size 1. Of several in a row, the innermost stay."""
    kept: list[int] = []
    for axis in reversed(range(len(sizes))):
        if len(kept) < len(result) and (sizes[axis] != 1 or result[-1 - len(kept)] == 1):
            kept.append(axis)
    return kept[::-1]


def _stated_strides(op: Op) -> list[int]:
    """The strides in the result's type, which the library is given where they are static."""
    layout = op.operation.result.type.layout
    is_strided = isinstance(layout, mlir.StridedLayoutAttr)
    return list(layout.strides) if is_strided else [DYNAMIC] * op.result.rank


@ops.pure("memref.collapse_shape")
def collapse_shape(op: Op) -> Compute:
    groups, stated = op.get("reassociation"), _stated_strides(op)

    def run(source: View) -> View:
        shape = [prod(source.shape[axis] for axis in group) for group in groups]
        inner = [
            max((a for a in group if source.shape[a] != 1), default=group[-1]) for group in groups
        ]
        strides = [
            source.strides[axis] if stride == DYNAMIC else stride
            for axis, stride in zip(inner, stated, strict=True)
        ]
        return source.with_layout(source.offset, shape, strides)

    return _cached(op, run)


@ops.pure("memref.expand_shape")
def expand_shape(op: Op) -> Compute:
    groups = op.get("reassociation")
    shape_of = mixed(op.get("static_output_shape"), range(len(op.operands) - 1))

    def run(source: View, *sizes: Array) -> View:
        shape = shape_of(sizes)
        strides = [
            stride * inner
            for group, stride in zip(groups, source.strides, strict=True)
            for inner in dense_strides([shape[axis] for axis in group])
        ]
        return source.with_layout(source.offset, shape, strides or [1] * len(shape))

    return _cached(op, run)


@ops.pure("memref.dim")
def dim(op: Op) -> Compute:
    return lambda source, axis: I64.type(source.shape[axis])


@ops.pure("memref.extract_strided_metadata")
def extract_strided_metadata(op: Op) -> Compute:
    return lambda source: (
        source.with_layout(0, (), ()),
        *map(I64.type, (source.offset, *source.shape, *source.strides)),
    )


@ops.pure("memref.extract_aligned_pointer_as_index")
def extract_aligned_pointer(op: Op) -> Compute:
    return lambda source: I64.type(getattr(source.memory, "address", 0) + source.base)
