"""How a layout deals a tensor's elements out to threads, along each axis."""

import json
import re
from functools import cache
from math import prod
from typing import NamedTuple

from tritonpipe.ir import Module, Node

_ALIAS = re.compile(r"^(#\w+) = (#.*)", re.MULTILINE)
_NAME = re.compile(r"#[a-z]\w*\b(?!\.)")
_LIST = re.compile(r"(\w+) = (\[[][\d, ]*\])")
_WRAPPER = re.compile(r"#ttg\.(slice|dot_op)<\{\w+ = (\d+), parent = (.*)")


class Spread(NamedTuple):
    held: int
    """Elements in each thread."""
    run: int = 1
    """How many of those are neighbours."""
    lanes: int = 1
    """Threads of a warp that hold different elements."""
    warps: int = 1


def with_layouts_spelled_out(ttgir: str) -> Module:
    """A layout inside another, or in a buffer's type, is otherwise only a name such as `#mma`."""
    layouts: dict[str, str] = {}

    def spelled_out(text: str) -> str:
        return _NAME.sub(lambda name: layouts.get(name[0], name[0]), text)

    for name, layout in _ALIAS.findall(ttgir):
        layouts[name] = spelled_out(layout)
    return Module(spelled_out(_ALIAS.sub("", ttgir)))


def spreads(node: Node) -> tuple[Spread, ...]:
    if not node.type.is_tensor:
        return (Spread(1),)
    return _spreads(str(node.value.type.encoding), node.type.shape)


def held(node: Node) -> int:
    """A small tensor is repeated, so this times the threads can be more than its size."""
    return prod(spread.held for spread in spreads(node))


@cache
def _spreads(layout: str, shape: tuple[int, ...]) -> tuple[Spread, ...]:
    if wrapper := _WRAPPER.match(layout):
        kind, index, parent = wrapper[1], int(wrapper[2]), wrapper[3]
        if kind == "slice":
            whole = _spreads(parent, (*shape[:index], 1, *shape[index:]))
            return (*whole[:index], *whole[index + 1 :])
        # Each warp of a product needs the whole inner axis of its operands.
        axes, inner = list(_spreads(parent, shape)), -1 - index
        lanes = 4 if "nvidia_mma" in parent else 1
        if index and lanes > 1:
            axes[-1] = _dealt(shape[-1], 1, 8, axes[-1].warps)
        axes[inner] = _dealt(shape[inner], 2, lanes, 1)
        return tuple(axes)
    lists = {name: json.loads(text) for name, text in _LIST.findall(layout)}
    if "sizePerThread" in lists:
        names = ("sizePerThread", "threadsPerWarp", "warpsPerCTA")
        return tuple(map(_dealt, shape, *(lists[name] for name in names)))
    if "instrShape" in lists:
        *batch, down, across = lists["warpsPerCTA"]
        rows, columns = lists["instrShape"][len(batch) :][:2]
        return (
            *(_dealt(size, 1, 1, warps) for size, warps in zip(shape, batch, strict=False)),
            _dealt(shape[-2], rows // 8, 8, down)._replace(run=1),
            _dealt(shape[-1], columns // 4, 4, across)._replace(run=min(2, shape[-1])),
        )
    return tuple(_from_bases(lists, axis) for axis in range(len(shape)))


def _dealt(size: int, run: int, lanes: int, warps: int) -> Spread:
    run = min(run, size)
    lanes = min(lanes, size // run)
    warps = min(warps, size // (run * lanes))
    return Spread(size // (lanes * warps), run, lanes, warps)


def _from_bases(lists: dict[str, list[list[int]]], axis: int) -> Spread:
    """A linear layout says how far each bit of a register's, lane's or warp's number moves."""
    registers, lanes, warps = (
        {basis[axis] for basis in lists.get(name, ())} - {0}
        for name in ("register", "lane", "warp")
    )
    run = 1
    while run in registers:
        run *= 2
    return Spread(1 << len(registers), run, 1 << len(lanes), 1 << len(warps))
