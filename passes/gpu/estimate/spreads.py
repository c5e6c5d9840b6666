"""How a layout deals a tensor's elements out to threads, along each axis."""

from functools import cache
from math import prod
from typing import NamedTuple

from tritonpipe.ir import Node
from tritonpipe.ir.gpu import Layout, layout


class Spread(NamedTuple):
    held: int
    """Elements in each thread."""
    run: int = 1
    """How many of those are neighbours."""
    lanes: int = 1
    """Threads of a warp that hold different elements."""
    warps: int = 1


def spreads(node: Node) -> tuple[Spread, ...]:
    if not node.type.is_tensor:
        return (Spread(1),)
    return _spreads(layout(node.value) or Layout("", {}), node.type.shape)


def held(node: Node) -> int:
    """A small tensor is repeated, so this times the threads can be more than its size."""
    return prod(spread.held for spread in spreads(node))


@cache
def _spreads(own: Layout, shape: tuple[int, ...]) -> tuple[Spread, ...]:
    if own.kind == "slice":
        index = own["dim"]
        whole = _spreads(own["parent"], (*shape[:index], 1, *shape[index:]))
        return (*whole[:index], *whole[index + 1 :])
    if own.kind == "dot_op":
        index, parent = own["opIdx"], own["parent"]
        # Each warp of a product needs the whole inner axis of its operands.
        axes, inner = list(_spreads(parent, shape)), -1 - index
        lanes = 4 if parent.root.kind == "nvidia_mma" else 1
        if index and lanes > 1:
            axes[-1] = _dealt(shape[-1], 1, 8, axes[-1].warps)
        axes[inner] = _dealt(shape[inner], 2, lanes, 1)
        return tuple(axes)
    if "sizePerThread" in own:
        names = ("sizePerThread", "threadsPerWarp", "warpsPerCTA")
        return tuple(map(_dealt, shape, *(own[name] for name in names)))
    if "instrShape" in own:
        *batch, down, across = own["warpsPerCTA"]
        rows, columns = own["instrShape"][len(batch) :][:2]
        return (
            *(_dealt(size, 1, 1, warps) for size, warps in zip(shape, batch, strict=False)),
            _dealt(shape[-2], rows // 8, 8, down)._replace(run=1),
            _dealt(shape[-1], columns // 4, 4, across)._replace(run=min(2, shape[-1])),
        )
    return tuple(_from_bases(own, axis) for axis in range(len(shape)))


def _dealt(size: int, run: int, lanes: int, warps: int) -> Spread:
    run = min(run, size)
    lanes = min(lanes, size // run)
    warps = min(warps, size // (run * lanes))
    return Spread(size // (lanes * warps), run, lanes, warps)


def _from_bases(own: Layout, axis: int) -> Spread:
    """A linear layout says how far each bit of a register's, lane's or warp's number moves."""
    registers, lanes, warps = (
        {basis[axis] for basis in own.fields.get(name, ())} - {0}
        for name in ("register", "lane", "warp")
    )
    run = 1
    while run in registers:
        run *= 2
    return Spread(1 << len(registers), run, 1 << len(lanes), 1 << len(warps))
