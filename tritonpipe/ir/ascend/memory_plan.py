"""Builds the memory plan from HIVM and the files that `--enable-memory-display` writes."""

import json
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import msgspec

from tritonpipe.ir.ascend.chip import chip_figures
from tritonpipe.ir.ascend.hivm import ON_CHIP, memref
from tritonpipe.ir.ascend.memory import Buffer, allocated_bytes
from tritonpipe.ir.bindings import Operation, Value
from tritonpipe.ir.locations import user_location
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import constant, users
from tritonpipe.model.location import Location

_VERSION = 1
_ALLOC = "memref.alloc"
_PLACED = "hivm.hir.pointer_cast"
"""What an allocation becomes once it has an address. Its operands are the copies' addresses."""


def memory_plan(
    module: Module | None, listings: Sequence[bytes], overflows: Sequence[tuple[str, int, int]]
) -> dict[str, Any]:
    """The plan in the format that `docs/ascend-stages.md` describes.

    `listings` are the contents of the compiler's `memory_info*.json` files. An overflow is a
    memory's name, such as `UB`, the bits required and the bits available.
    """
    hivm = module or Module("")
    listed = dict(_listed_buffers(hivm, listings))
    peaks = {
        name: max(max(buffer.offsets) + buffer.bytes for buffer in buffers)
        for name, buffers in listed.items()
        # The planner gives up at the first memory that overflows, and leaves the rest at offset 0.
        if not (overflows and any(_collide(*pair) for pair in combinations(buffers, 2)))
    }
    if not listed and not overflows:
        peaks = _highest_addresses(hivm)
    if not overflows and not hivm.walk(_ALLOC):
        peaks.setdefault("UB", 0)
    limits = {name.removesuffix("_SIZE"): bits // 8 for name, bits in chip_figures(hivm).items()}
    for name, required_bits, available_bits in overflows:
        peaks[name], limits[name] = required_bits // 8, available_bits // 8
    spaces = [
        {
            "name": name,
            "core": "aiv" if name == "UB" else "aic",
            "limit_bytes": limits[name],
            "peak_bytes": peaks[name],
            "buffers": msgspec.to_builtins(listed.get(name, [])),
        }
        for name in ON_CHIP.values()
        if name in peaks and name in limits
    ]
    return {"version": _VERSION, "spaces": spaces}


def _listed_buffers(hivm: Module, listings: Sequence[bytes]) -> Iterator[tuple[str, list[Buffer]]]:
    for record in (record for listing in listings for record in json.loads(listing)["Record"]):
        if record["scope"] not in ON_CHIP:
            continue
        entries = record["memory_info_array"]
        # Its operations are freed with it, so it needs a name.
        allocations = _parse_allocations(entries)
        parsed = zip(entries, allocations.walk(_ALLOC), strict=True)
        # The compiler lists a buffer once for each of its copies.
        buffers = dict.fromkeys(_buffer(hivm, entry, op.result) for entry, op in parsed)
        yield ON_CHIP[record["scope"]], sorted(buffers, key=_listing_order)


def _listing_order(buffer: Buffer) -> tuple[Any, ...]:
    return buffer.lifetime, buffer.offsets, buffer.line


def _parse_allocations(entries: list[dict[str, Any]]) -> Module:
    """An operation with each entry's type and location, which the listing gives as text."""
    lines = []
    for entry in entries:
        type = entry["buffer"].partition(" -> ")[2].partition(" loc(")[0]
        lines.append(f'"{_ALLOC}"() : () -> {type} {entry["source_location"]}')
    return Module("\n".join(lines))


def _buffer(hivm: Module, entry: dict[str, Any], listed: Value) -> Buffer:
    type, key = memref(listed), _type_and_location(listed)
    ssa_name = entry["buffer"].partition(" ")[0]
    first_use = hivm.analysis(_first_uses).get((ssa_name, *key))
    place = (first_use and user_location(first_use)) or user_location(listed) or Location("")
    size = entry["extent"] // 8
    used = hivm.analysis(_unpadded_elements).get(key, type.elements)
    return Buffer(
        offsets=tuple(entry["offset"] or [0]),
        bytes=size,
        used_bytes=size * used // type.elements,
        type=str(type),
        lifetime=tuple(entry["life_time_in_ir"]),
        temporary=entry["is_tmpbuf"],
        **vars(place),
    )


def _type_and_location(buffer: Value) -> tuple[str, str]:
    """What matches a listed buffer with its operation in HIVM."""
    return str(memref(buffer)), str(buffer.location)


def _unpadded_elements(hivm: Module) -> dict[tuple[str, str], int]:
    """How many elements hold data in each padded buffer: one that is used only through a view."""
    elements = {}
    for op in hivm.walk(_ALLOC, _PLACED):
        uses = [user for user in users(op.result) if user.name != "annotation.mark"]
        if [user.name for user in uses] == ["memref.subview"]:
            view = memref(uses[0].result)
            if None not in (*view.shape, *memref(op.result).shape):
                elements[_type_and_location(op.result)] = view.elements
    return elements


def _first_uses(hivm: Module) -> dict[tuple[str, str, str], Operation]:
    """By SSA name, type and location, the first operation on each buffer that got no address.

    Buffers of one type often share the location of the first, so the use's line says more.
    """
    viewed: dict[Value, Value] = {}
    uses: dict[Value, Operation] = {}
    for op in hivm.walk():
        if op.name.startswith("hivm.hir.") or op.name == "memref.store":
            for operand in op.operands:
                uses.setdefault(viewed.get(operand, operand), op)
        elif _is_view(op):
            viewed[op.result] = viewed.get(op.operands[0], op.operands[0])
    return {
        (name, *_type_and_location(buffer)): uses[buffer]
        for name, buffer in _named_allocations(hivm)
        if buffer in uses
    }


def _is_view(op: Operation) -> bool:
    is_derived = len(op.operands) > 0 and len(op.results) == 1
    return op.name.startswith("memref.") and op.name not in (_ALLOC, "memref.load") and is_derived


def _named_allocations(hivm: Module) -> Iterator[tuple[str, Value]]:
    """Values are numbered differently in generic form, and only printing gives those numbers."""
    if allocations := hivm.walk(_ALLOC):
        lines = (line for line in str(hivm).split("\n") if f' = "{_ALLOC}"(' in line)
        for line, op in zip(lines, allocations, strict=True):
            yield line.split()[0], op.result


def _collide(one: Buffer, other: Buffer) -> bool:
    (start, end), (other_start, other_end) = one.lifetime, other.lifetime
    in_place = one.lifetime == other.lifetime
    together = start < other_end and other_start < end
    return together and not in_place and one.offsets[0] == other.offsets[0]


def _highest_addresses(hivm: Module) -> dict[str, int]:
    """The peaks, for the compilers that write no listing: 1.0.0, and those for Ascend950."""
    peaks: dict[str, int] = {}
    for op in hivm.walk(_PLACED):
        type = memref(op.result)
        addresses = [int(number) for number in map(constant, op.operands) if number is not None]
        if addresses and type.space in ON_CHIP and None not in type.shape:
            name = ON_CHIP[type.space]
            peaks[name] = max(max(addresses) + allocated_bytes(type), peaks.get(name, 0))
    return peaks
