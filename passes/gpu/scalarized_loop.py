from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import (
    LOOPS,
    Module,
    Node,
    Operation,
    ValueFlow,
    backward_slice,
    estimated_runs,
    nested,
    trip_count,
    user_location,
)
from tritonpipe.ir.gpu import WARP_THREADS, Access, global_accesses, one_for_each_call


@dataclass(frozen=True)
class ScalarizedLoop(Pass):
    """A loop that moves one element at a time where a block would do.

    ## What it finds

    A loop that walks through memory with scalar loads, stores or atomics, and does no
    work on blocks. The finding is at the loop.

    It stays quiet for a loop that loads one scalar for each block of work, and for one whose next
    address or whose end depends on what it has just loaded, as in a binary search, a linked list or
    a spin lock.

    ## Why it matters

    Triton spreads blocks over a program's threads, not loops. Every thread repeats the same scalar
    work, and each trip waits for memory to deliver a few bytes.

    ## Example

    ```python
    total = 0.0
    for i in range(n):
        total += tl.load(row + i)
    ```

    ## Fix

    Step by a block. Use a reduction such as `tl.sum` for a total, and `tl.cumsum` or
    `tl.associative_scan` for a running one.

    ```python
    totals = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        totals += tl.load(row + i, mask=i < n, other=0.0)
    total = tl.sum(totals)
    ```

    ## Options

    `min_trips`: loops that are known to run fewer times than this stay quiet.
    """

    name = "scalarized-loop"
    reads = "ttgir"

    min_trips: int = 16

    def run(self, unit: Unit) -> Iterator[Finding]:
        for loop in unit.module.walk(*LOOPS):
            # A long inner loop is judged by itself.
            if not self._is_long_loop(loop) or any(map(self._is_long_loop, nested(loop))):
                continue
            flow = unit.module.analysis(ValueFlow)
            if any(_works_on_blocks(op, flow) for op in nested(loop)):
                continue
            accesses = unit.module.analysis(_accesses_by_operation)
            inside = [accesses[op] for op in nested(loop) if op in accesses]
            if walking := _walking(loop, inside, flow):
                yield self._report(loop, list(one_for_each_call(walking)))

    def _is_long_loop(self, op: Operation) -> bool:
        return op.name in LOOPS and ((trips := trip_count(op)) is None or trips >= self.min_trips)

    def _report(self, loop: Operation, accesses: list[Access]) -> Finding:
        trips = trip_count(loop)
        places = [(user_location(access.op), access) for access in accesses]
        return self.finding(
            loop,
            "this loop moves one element at a time" + (f", {trips} times" if trips else ""),
            details=["every thread of the program repeats the same scalar work"],
            help="step by a block and index with `tl.arange`; "
            "use `tl.sum` for a total and `tl.cumsum` or `tl.associative_scan` for a running one",
            data={"trips": trips, "accesses": len(accesses)},
            related=[
                Related(place, f"this {access.verb} moves one {access.pointee.element}")
                for place, access in places
                if place
            ],
            cost=estimated_runs(loop) * len(accesses) * WARP_THREADS,
        )


def _accesses_by_operation(module: Module) -> dict[Operation, Access]:
    return {access.op: access for access in module.analysis(global_accesses)}


def _works_on_blocks(op: Operation, flow: ValueFlow) -> bool:
    """A call counts, because the callee may work on blocks."""
    values = (*op.operands, *op.results)
    return op.name == "tt.call" or any(flow[value].type.elements > 1 for value in values)


def _walking(loop: Operation, accesses: list[Access], flow: ValueFlow) -> list[Access]:
    """The accesses that move on with each trip, or none if a trip must wait for the one before."""
    body = set(nested(loop))
    carried = {flow[value] for region in loop.regions for value in region.blocks[0].arguments}

    def sources(roots: Iterable[Node]) -> set[Node]:
        return set(backward_slice(roots, lambda node: node in carried or node.op in body))

    def addresses(access: Access) -> list[Node]:
        return [access.base, access.address] if access.base else [access.address]

    steering = carried & sources(node for access in accesses for node in addresses(access))
    steering |= {flow[op.operands[0]] for op in body if op.name == "scf.condition"}
    if any(node.is_loaded and node.op in body for node in sources(steering)):
        return []
    return [access for access in accesses if carried & sources(addresses(access))]
