"""A kernel's body as a tree of steps, before and after it is arranged into passes."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count

from tritonpipe.fixes.rewrites.rows.values import Value

_order = count()


class Kind(Enum):
    WHOLE = auto()
    """It needs no lanes, and runs once as it did."""
    LANES = auto()
    """It computes lanes and has no effect, so each pass that needs them computes them again."""
    OUTPUT = auto()
    """It stores lanes, or adds their sum to a variable. It runs in exactly one pass."""
    REDUCTION = auto()
    BRANCH = auto()
    LOOP = auto()


@dataclass(frozen=True)
class Access:
    node: ast.expr
    pointer: Value
    mask: Value | None
    writes: bool
    synchronizes: bool = False
    """Whether other programs' writes to any tensor may become visible through it."""


@dataclass(frozen=True)
class Reduction:
    """A reduction along the block's axis."""

    call: ast.Call
    function: str
    operand: Value
    result: Value
    variable: str
    best: str = ""
    """For a `max` or `min` with indices, the user's variable for the value."""


@dataclass(eq=False)
class Step:
    """A simple statement, the head of a compound one, or a reduction taken out of either."""

    statement: ast.stmt
    parents: tuple["Step", ...]
    kind: Kind = Kind.WHOLE
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    accesses: list[Access] = field(default_factory=list)
    reduction: Reduction | None = None
    is_fence: bool = False
    """Whether no store may move past it, as for a barrier or a `return`."""
    is_static: bool = False
    """Whether the compiler picks this branch or unrolls this loop. Its variables outlive it."""
    trip: str = ""
    """For a loop, the symbol that counts its trips."""
    order: int = field(default_factory=_order.__next__)

    @property
    def is_sink(self) -> bool:
        return self.kind in (Kind.OUTPUT, Kind.REDUCTION)

    @property
    def has_effect(self) -> bool:
        return self.is_fence or any(access.writes for access in self.accesses)

    def separates(self, first: "Step", second: "Step") -> bool:
        """Whether it is a branch with one of them in each arm."""
        if not (
            isinstance(self.statement, ast.If) and self in {*first.parents} & {*second.parents}
        ):
            return False
        arm = {node for statement in self.statement.body for node in ast.walk(statement)}
        return (first.statement in arm) != (second.statement in arm)


@dataclass(eq=False)
class Item:
    """One place where a step runs. A pass has no step, and one block."""

    step: Step | None
    blocks: tuple[list["Item"], ...] = ()


def walk(items: Iterable[Item]) -> Iterator[Item]:
    return (item for item, _ in placements(items))


def placements(
    items: Iterable[Item], around: tuple[Item, ...] = ()
) -> Iterator[tuple[Item, tuple[Item, ...]]]:
    """Each item in order, with the branches, loops and pass around it."""
    for item in items:
        yield item, around
        for block in item.blocks:
            yield from placements(block, (*around, item))


def steps_in(items: Iterable[Item]) -> list[Step]:
    return [item.step for item in walk(items) if item.step]


def only(items: Iterable[Item], keep: Callable[[Step], bool]) -> list[Item]:
    """A copy with the steps to keep, the branches and loops around them, and every pass."""
    kept = []
    for item in items:
        if item.step is None:
            kept.append(item)
        elif any(blocks := tuple(only(block, keep) for block in item.blocks)) or (
            not blocks and keep(item.step)
        ):
            kept.append(Item(item.step, blocks))
    return kept
