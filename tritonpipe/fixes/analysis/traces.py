"""The results of the lane analysis."""

import ast
from dataclasses import dataclass, field
from functools import reduce
from itertools import zip_longest

from tritonpipe.fixes.analysis.polynomial import Polynomial, Symbol
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.model.location import Location

INDEX, TILE = "<index>", "<tile>"
"""The symbols that number the elements of all the blocks, and the blocks."""
TRIP = "<trip>"
"""An input of every symbol that changes from one trip of a loop to the next."""
SUB_BLOCK = "<sub-block>"
COMPUTED = "<computed>"
"""An input of every type that may be a pointer's, and so of each pointer that a cast makes."""

Shape = tuple[bool, ...]
"""For each axis of a tensor, whether it runs along the block."""
Columns = frozenset[tuple[Symbol, Polynomial]]
"""Ranges other than the block's, each with what a mask keeps it below."""


@dataclass(frozen=True)
class LaneValue:
    """A tensor's value in one lane."""

    value: Polynomial
    shape: Shape = ()
    bounds: frozenset[Polynomial] = frozenset()
    """Where this mask is true, or this block pointer is checked, INDEX is below each of these."""
    columns: Columns = frozenset()


@dataclass(frozen=True)
class Access:
    place: Location
    address: Polynomial
    bounds: frozenset[Polynomial]
    writes: bool
    along_block: bool
    columns: Columns = frozenset()


@dataclass
class Trace:
    accesses: dict[tuple[ast.expr, ...], Access] = field(default_factory=dict)
    """By the calls that lead to each, and then its own."""
    halves: dict[Polynomial, Polynomial] = field(default_factory=dict)
    """For the symbol of each `a // 2`, that `a`."""
    sizes: dict[ast.expr, Function] = field(default_factory=dict)
    """The expressions that use the block size as the length of a tensor."""
    starts: dict[ast.expr, Function] = field(default_factory=dict)
    """The ranges and block pointers' offsets that count from the block's first element."""
    calls: dict[ast.Call, tuple[Function, Function]] = field(default_factory=dict)
    """The calls that lead to `sizes` and `starts`, each with its caller and its callee."""
    steps: dict[str, Polynomial] = field(default_factory=dict)
    """What each loop's counter, and each variable that it carries, grows by. By their symbols."""
    loop_bounds: set[Polynomial] = field(default_factory=set)
    """How many elements each loop over blocks covers."""
    guards: set[Polynomial] = field(default_factory=set)
    """The indices from which a test such as `if start >= n: return` skips whole blocks."""
    steps_by_grid: bool = False
    has_sub_blocks: bool = False
    """Whether the kernel already loops over sub-blocks."""
    sub_block_size: ast.expr | None = None
    """Where it chooses their size, if an earlier fix wrote that loop."""
    dependence: Unfixable | None = None
    """The first place where the kernel's behaviour depends on the block size."""


def broadcast(*shapes: Shape) -> Shape:
    def pair(first: Shape, second: Shape) -> Shape:
        return tuple(map(any, zip_longest(first[::-1], second[::-1])))[::-1]

    return reduce(pair, shapes, ())
