from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Location, Pass, Unit
from tritonpipe.ir import (
    LOOPS,
    AxisAnalysis,
    Module,
    Operation,
    ValueFlow,
    ancestors,
    attribute,
    backward_slice,
    nested,
    shape,
    trip_count,
    user_frames,
)
from tritonpipe.ir.gpu import global_accesses

_LOADS = ("tt.load", "tt.descriptor_load", "tt.descriptor_gather")
_DOTS = ("tt.dot", "tt.dot_scaled")
_BULK_LOADS = (
    *("ttng.async_tma_copy_global_to_local", "ttng.async_tma_gather"),
    "amdg.async_tdm_copy_global_to_local",
)
_NARROWEST_COPY = 4


@dataclass(frozen=True)
class NotPipelined(Pass):
    """A loop asks for pipelining, and Triton does not pipeline it.

    ## What it finds

    A loop none of whose loads is started ahead of its trip in the ttgir, although it asks for that.
    A loop asks with `tl.range(..., num_stages=N)`, which covers all its loads. A kernel asks with
    the option `num_stages`, which covers the loads that feed a `tl.dot` in an innermost loop. A
    kernel that leaves the option at its default is not reported.

    ## Why it matters

    Each trip waits for its own loads, and the tensor cores idle meanwhile. Triton says nothing, and
    an autotuner times the same code once for each value of `num_stages`.

    ## Example

    ```python
    while k < K:  # launched with num_stages=4
        acc = tl.dot(tl.load(a + k), tl.load(b + k), acc)
        k += BLOCK_K
    ```

    ## Fix

    Write a `for` loop with no loop inside it, and load outside any `if`, with a mask. On NVIDIA,
    each thread must load at least 4 bytes at once, and the chip must be `cuda:80` or later.
    """

    name = "not-pipelined"
    reads = ("ttir", "ttgir")

    def run(self, unit: Unit) -> Iterator[Finding]:
        before, after = unit.module, unit.inputs[1].module
        for loop in before.walk(*LOOPS):
            stages, loads = _request(loop, unit)
            if stages < 2 or trip_count(loop) in (0, 1):
                continue
            made = after.analysis(_loads_by_place)
            copies = [copy for load in loads for copy in made[tuple(user_frames(load))]]
            if copies and not any(_is_ahead(copy, loop) for copy in copies):
                why, help = _cause(loop, loads, copies, unit)
                yield self.finding(
                    loop,
                    f"this loop is not pipelined, although num_stages is {stages}",
                    details=[why] if why else [],
                    help=help,
                    data={"num_stages": stages},
                )


def _request(loop: Operation, unit: Unit) -> tuple[int, list[Operation]]:
    """How many stages the loop asks for, and for which loads."""
    inside = list(nested(loop))
    loads = [op for op in inside if op.name in _LOADS and shape(op.results[0])]
    if (own := attribute(loop, "tt.num_stages")) is not None:
        return own.value, [load for load in loads if _loops_around(load)[0] == loop]
    dots = [op for op in inside if op.name in _DOTS]
    if not dots or any(op.name in LOOPS for op in inside) or not unit.sets_option("num_stages"):
        return 0, []
    flow = unit.module.analysis(ValueFlow)
    operands = (flow[operand] for dot in dots for operand in dot.operands[:2])
    feeding = {node.op for node in backward_slice(operands)}
    return unit.option("num_stages"), [load for load in loads if load in feeding]


def _loads_by_place(ttgir: Module) -> dict[tuple[Location, ...], list[Operation]]:
    loads = [access.op for access in ttgir.analysis(global_accesses) if access.verb == "load"]
    found = defaultdict(list)
    for op in (*loads, *ttgir.walk(*_BULK_LOADS)):
        found[tuple(user_frames(op))].append(op)
    return found


def _loops_around(op: Operation) -> list[Operation]:
    return [outer for outer in ancestors(op) if outer.name in LOOPS]


def _is_ahead(copy: Operation, loop: Operation) -> bool:
    """Pipelining puts the first trips' loads before the loop, or gives them warps of their own."""
    has_own_warps = any(outer.name == "ttg.warp_specialize" for outer in ancestors(copy))
    return has_own_warps or len(_loops_around(copy)) <= len(_loops_around(loop))


def _cause(
    loop: Operation, loads: list[Operation], copies: list[Operation], unit: Unit
) -> tuple[str, str]:
    is_nvidia, ttgir = unit.target.backend == "cuda", unit.inputs[1].module
    if is_nvidia and unit.target.chip.capability < (8, 0):
        return f"Triton pipelines nothing for {unit.target}", "set num_stages=1 for this chip"
    if loop.name == "scf.while":
        return "Triton pipelines only `for` loops", "write it as `for k in range(start, end, step)`"
    if any(op.name in LOOPS for op in nested(loop)):
        return "it holds another loop", "put num_stages on the inner loop"
    if all(load.parent != loop for load in loads):
        return "its loads are inside an `if`", "load outside the `if`, with a mask"
    dots = [op for op in nested(loop) if op.name in _DOTS]
    is_own = attribute(loop, "tt.num_stages") is not None
    if dots and not is_own and all(dot.parent != loop for dot in dots):
        return "its `tl.dot` is inside an `if`", "multiply outside the `if`, or set num_stages=1"
    if attribute(loop, "tt.warp_specialize") is not None:
        return "it also asks for warp specialization", "remove warp_specialize=True"
    facts = ttgir.analysis(AxisAnalysis).facts
    accesses = [access for access in ttgir.analysis(global_accesses) if access.op in copies]
    widest = max((access.width(facts) * access.pointee.bytes for access in accesses), default=16)
    if is_nvidia and widest < _NARROWEST_COPY:
        return (
            f"each thread loads {widest} byte(s) at once, and a copy ahead needs {_NARROWEST_COPY}",
            "make pointers, strides and mask bounds multiples of 16, or the blocks larger",
        )
    return (
        "",
        "no load can start early if its address needs the last trip's result, or the loop "
        "has a barrier, an assert or a print; remove those, or set num_stages=1",
    )
