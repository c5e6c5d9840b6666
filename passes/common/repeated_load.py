from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir.bindings import Operation, Value
from tritonpipe.ir.gpu_loops import LOOPS, estimated_runs
from tritonpipe.ir.locations import user_frames
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import ancestors, attribute
from tritonpipe.ir.value_flow import Node, ValueFlow
from tritonpipe.ir.value_groups import connected
from tritonpipe.ir.value_names import is_argument
from tritonpipe.ir.value_types import value_type

# Triton 3.9 has the last in place of the two before it.
_SETTINGS = ("padding", "cache", "evict", "cachePolicy")
# After one of these, any memory may have changed: by another program's doing, or unseen.
_FENCES = (
    *("tt.atomic_rmw", "tt.atomic_cas", "gpu.barrier", "ttg.barrier", "ttg.local_barrier"),
    *("tt.call", "tt.descriptor_store", "tt.descriptor_reduce", "tt.descriptor_scatter"),
)


@dataclass(frozen=True)
class RepeatedLoad(Pass):
    """A load that fetches again what the program has already loaded.

    ## What it finds

    A load with the same pointers, mask and `other` as an earlier one, where every store in between
    goes through another pointer argument. The finding is at the later load. Loads in two loops
    count only in a config for which each loop runs once.

    It stays quiet after a store through the same argument, after an atomic or a barrier, for a
    volatile load, for one with a cache or eviction policy of its own, and for a repeat that the
    compiler has merged by itself.

    ## Why it matters

    The compiler must assume that any two pointers overlap, so a store keeps it from reusing a
    loaded value. The block then crosses the memory bus twice.

    ## Example

    ```python
    tl.store(doubled + i, tl.load(x + i) * 2)
    tl.store(halved + i, tl.load(x + i) / 2)
    ```

    ## Fix

    Load once and keep the value, unless the store is meant to change it.

    ```python
    value = tl.load(x + i)
    tl.store(doubled + i, value * 2)
    tl.store(halved + i, value / 2)
    ```
    """

    name = "repeated-load"
    reads = "ttir"

    def run(self, unit: Unit) -> Iterator[Finding]:
        for earlier, load in _repeats(unit.module):
            if not unit.module.analysis(_Writes).may_change(earlier, load):
                yield self._report(earlier, load)

    def _report(self, earlier: Operation, load: Operation) -> Finding:
        block = value_type(load.result.type)
        first, second = user_frames(earlier), user_frames(load)
        unrolled = bool(first) and first == second
        # Two calls of one helper share its line, and differ in the callers'.
        place = next((frame for frame in first if frame not in second), None)
        again = f"the one on line {place.line}" if place else "an earlier one"
        return self.finding(
            load,
            "this load fetches the same data on each trip of an unrolled loop"
            if unrolled
            else f"this load repeats {again}",
            details=[f"it fetches the same {block.elements * block.bytes} bytes again"],
            help="load it once and keep the value, unless a store in between may overlap it",
            data={"first_line": place and place.line, "bytes": block.elements * block.bytes},
            related=[Related(place, "first loaded here")] if place else [],
            cost=block.elements * estimated_runs(load),
            caret="load",
        )


def _repeats(module: Module) -> Iterator[tuple[Operation, Operation]]:
    """Each load, after the last like it that always runs first. CSE has unified their operands."""
    seen: dict[Hashable, list[Operation]] = defaultdict(list)
    for load in module.walk("tt.load"):
        if _is_volatile(load):
            continue
        alike = seen[(*load.operands, *(attribute(load, name) for name in _SETTINGS))]
        while alike and alike[-1].block not in (each.block for each in _with_enclosing(load)):
            alike.pop()
        if alike:
            yield alike[-1], load
        alike.append(load)


def _is_volatile(load: Operation) -> bool:
    return str(attribute(load, "isVolatile")) == "true"


def _with_enclosing(op: Operation) -> list[Operation]:
    return [op, *ancestors(op)][:-1]


def _is_fence(op: Operation) -> bool:
    has_effects = str(attribute(op, "pure")) == "false"
    return op.name in _FENCES or has_effects or (op.name == "tt.load" and _is_volatile(op))


class _Writes:
    """Where in the program each argument's memory is written."""

    def __init__(self, module: Module) -> None:
        self._flow = module.analysis(ValueFlow)
        groups = connected(node for node in self._flow.nodes if node.type.is_pointer)
        self._bases = {node: group[0] for group in filter(_is_traced, groups) for node in group}
        self._positions: dict[Operation, int] = {}
        self._ends: dict[Operation, int] = {}
        self._writes: dict[Node | None, list[int]] = defaultdict(list)
        for position, op in enumerate(module.walk()):
            self._positions[op] = position
            if op.name == "scf.yield":
                self._ends[op.parent] = position
            elif op.name == "tt.store":
                self._writes[self._base(op.operands[0])].append(position)
            elif _is_fence(op):
                self._writes[None].append(position)

    def may_change(self, earlier: Operation, load: Operation) -> bool:
        """A write later in a loop around `load` comes before the next trip's."""
        start = self._positions[earlier]
        loops = (op for op in ancestors(load) if op.name in LOOPS and self._positions[op] > start)
        end = max([self._positions[load], *(self._ends[loop] for loop in loops)])
        base = self._base(load.operands[0])
        writes = [self._writes[base], self._writes[None]] if base else self._writes.values()
        return any(bisect(each, start) < bisect(each, end) for each in writes)

    def _base(self, pointer: Value) -> Node | None:
        """None for a pointer that may lead anywhere."""
        return self._bases.get(self._flow[pointer])


def _is_traced(pointers: list[Node]) -> bool:
    return is_argument(pointers[0]) and all(node.kind != "tt.int_to_ptr" for node in pointers)
