"""Masked loads that Ascend does in full."""

import time
from collections.abc import Iterator
from dataclasses import replace
from math import prod

from tritonpipe.analysis.launches.accesses import Access
from tritonpipe.analysis.launches.analysis import LaunchAnalysis
from tritonpipe.analysis.launches.checks.bounds import beyond_storage
from tritonpipe.analysis.launches.forms import Form, unpredictable, variables
from tritonpipe.analysis.launches.replay import SECONDS, Replay
from tritonpipe.analysis.launches.search import Point, Undecided
from tritonpipe.analysis.launches.symbols import Number
from tritonpipe.analysis.launches.witness import Witness
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.memory import Fault
from tritonpipe.ir import Module, shape, user_location
from tritonpipe.ir.ascend import provenance
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location

__all__ = ["unmasked_load"]

RULE = "unmasked-load"
_RANGES = ("slt", "sle", "sge", "ult", "uge")
_KEPT = ("range", "addi", "extsi")
"""The operations on a block through which the compiler follows a range."""
_NO_RANGE = (
    "keep only ranges such as `(i >= 0) & (i < n)` in the mask, and apply the rest with "
    "`tl.where`; or clamp the offsets into the tensor, which makes the load slower"
)


def unmasked_load(hivm: Module, analysis: LaunchAnalysis, access: Access) -> Finding | None:
    if not analysis.tensor(access) or not is_suspect(hivm, access):
        return None
    whole, reads = replace(access, unmasked=()), {}
    for beyond in beyond_storage(analysis, access):
        if (point := analysis.find(whole, beyond)) is None:
            continue
        if all(point.of(known) >= 0 for known in access.unmasked) and not access.depends_on_data:
            return None  # The source itself is out of bounds.
        for fault in _faults(hivm, analysis.replay, point):
            if fault.kind == "load" and fault.location == user_location(access.op):
                witness = replace(analysis.expected(access, point), lane=(), offset=fault.offset)
                reads[witness] = fault.count
    return loaded_in_full(analysis, access, reads) if reads else None


def is_suspect(hivm: Module, access: Access) -> bool:
    """Whether HIVM selects from what it loads here, or loads all of the block at once."""
    if access.kind != "load" or access.mask is None:
        return False
    sizes = hivm.analysis(_whole_blocks).get(provenance(access.op), ())
    return None in sizes or prod(access.block) in sizes


def loaded_in_full(analysis: LaunchAnalysis, access: Access, reads: dict[Witness, int]) -> Finding:
    """`reads` has the first element outside the tensor on each side, and how many there are."""
    name, extent, (first, count) = (
        access.argument,
        analysis.extent(access),
        next(iter(reads.items())),
    )
    sides = (f"before {name}" if one.offset < 0 else f"past the end of {name}" for one in reads)
    return analysis.finding(
        RULE,
        access.op,
        f"Ascend drops the mask of this load, and reads {' and '.join(sides)}",
        details=(
            "the mask is not a plain range, so HIVM loads the whole block and then selects",
            *(
                f"{one.who} reads {n:,} element{'s' * (n > 1)} outside the tensor's {extent:,}, "
                f"from element {one.offset:,}"
                for one, n in reads.items()
            ),
        ),
        help=_advice(access),
        caret="load",
        data={"argument": name, **first.data, "extent": extent, "count": count},
    )


def _faults(hivm: Module, replay: Replay, point: Point) -> list[Fault]:
    from tritonpipe.emulator.hivm import HivmKernel

    memory, deadline = replay.memory(point), time.monotonic() + SECONDS
    try:
        hivm.analysis(HivmKernel).run(
            replay.launch, replay.signature, memory, programs=[point.program], deadline=deadline
        )
    except EmulationError as error:
        if not memory.faults:
            raise Undecided(error.message) from None
    return memory.faults


def _advice(access: Access) -> str:
    if unpredictable([access.offset]) and access.block:
        return "give the masked lanes a valid index, as in `tl.where(mask, index, 0)`"
    remedies = [remedy for part in access.mask_parts for remedy in _respellings(part)]
    if remedies and _NO_RANGE not in remedies:
        return f"write {', and '.join(dict.fromkeys(remedies))}, which keeps the mask"
    return _NO_RANGE


def _respellings(part: Number) -> Iterator[str]:
    """What one condition needs for the compiler to see a range in it."""
    if part.kind == "xori" and part.inputs[1].form == Form(1):
        is_bound = part.inputs[0].kind in ("slt", "sge")
        yield "`~(i >= n)` as `i < n`" if is_bound else _NO_RANGE
        return
    if part.kind not in (*_RANGES, "sgt"):
        yield _NO_RANGE
        return
    index, bound = part.inputs
    if _lanes(bound) and not _lanes(index):
        index, bound = bound, index
        yield "the index on the left, as in `i < n` or `i >= 0`"
    elif part.kind == "sgt":
        yield "`i > n` as `i >= n + 1`"
    steps = set(_operations_on_lanes(index))
    if _lanes(index) != [("lane", 1)] or _lanes(bound) or steps - {"subi", *_KEPT}:
        yield _NO_RANGE
    elif "subi" in steps:
        yield "`i - k` as `i + (-k)`"


def _lanes(number: Number) -> list[tuple[str, int]]:
    terms = number.form.unwrapped.terms
    return [
        (v.kind, step) for v, step in terms if any(u.kind == "lane" for u in variables([v.form]))
    ]


def _operations_on_lanes(number: Number) -> Iterator[str]:
    if _lanes(number):
        yield number.kind
        for operand in number.inputs:
            yield from _operations_on_lanes(operand)


def _whole_blocks(hivm: Module) -> dict[tuple[Location, ...], list[int | None]]:
    """By the source's operation, the sizes of its loads that are fixed, and None for a select."""
    found: dict[tuple[Location, ...], list[int | None]] = {}
    for op in hivm.walk("hivm.hir.vsel", "arith.select", "hivm.hir.load"):
        size = prod(n or 0 for n in shape(op.operands[0])) if op.name == "hivm.hir.load" else None
        found.setdefault(provenance(op), []).append(size)
    return found
