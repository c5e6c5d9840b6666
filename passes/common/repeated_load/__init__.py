from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import (
    Module,
    Operation,
    ancestors,
    attribute,
    estimated_runs,
    user_frames,
    value_type,
)

from .memory_writes import MemoryWrites, is_volatile

# Triton 3.9 has `cachePolicy` in place of `cache` and `evict`.
_LOAD_ATTRIBUTES = ("padding", "cache", "evict", "cachePolicy")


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
            if not unit.module.analysis(MemoryWrites).may_change(earlier, load):
                yield self._report(earlier, load)

    def _report(self, earlier: Operation, load: Operation) -> Finding:
        block = value_type(load.result.type)
        first, second = user_frames(earlier), user_frames(load)
        # Two calls of one helper share its line, and differ in the callers'.
        place = next((frame for frame in first if frame not in second), None)
        again = f"the one on line {place.line}" if place else "an earlier one"
        message = f"this load repeats {again}"
        if first and first == second:
            message = "this load fetches the same data on each trip of an unrolled loop"
        return self.finding(
            load,
            message,
            details=[f"it fetches the same {block.elements * block.bytes} bytes again"],
            help="load it once and keep the value, unless a store in between may overlap it",
            data={
                "first_line": place.line if place else None,
                "bytes": block.elements * block.bytes,
            },
            related=[Related(place, "first loaded here")] if place else [],
            cost=block.elements * estimated_runs(load),
            caret="load",
        )


def _repeats(module: Module) -> Iterator[tuple[Operation, Operation]]:
    """Pairs of an earlier load and a later one like it, where the earlier always runs first.

    CSE has run, so equal pointers and masks are the same values.
    """
    seen: dict[Hashable, list[Operation]] = defaultdict(list)
    for load in module.walk("tt.load"):
        if is_volatile(load):
            continue
        alike = seen[(*load.operands, *(attribute(load, name) for name in _LOAD_ATTRIBUTES))]
        enclosing = [op.block for op in (load, *ancestors(load)) if op.parent is not None]
        while alike and alike[-1].block not in enclosing:
            alike.pop()
        if alike:
            yield alike[-1], load
        alike.append(load)
