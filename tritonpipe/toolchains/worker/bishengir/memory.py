"""The memory plan in our own form, from the files that `--enable-memory-display` writes."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import Any

from ..diagnostics import places, user_place
from .log import SPACES, Overflow

Json = dict[str, Any]

_VERSION = 1
_LIMIT = re.compile(r'"(UB|L1|L0[ABC])_SIZE", (\d+)')
_MEMREF = re.compile(r"memref<([\w?]+), [^\n]*?address_space<(\w+)>>")
_ALIAS = re.compile(r"^(#loc\d*) = loc\((.*)\)$", re.MULTILINE)
_STRING_OR_ALIAS = re.compile(r'("(?:[^"\\]|\\.)*")|#loc\d*')
_BUFFER = re.compile(r'(%\d+) = "(memref.alloc|hivm.hir.pointer_cast)".* -> (.*) loc\((.*)\)')
_ANY_VIEW = re.compile(r'(%\d+) = "memref\.(?!load)\w+"\((%\d+)')
_USE = re.compile(r'"(?:hivm\.hir\.\w+|memref\.store)"\((%[^)]*)\).* loc\((.*)\)$', re.MULTILINE)
_CONSTANT = re.compile(r'(%\d+) = "arith.constant"\(\) <\{value = (\d+) : i64')
_PLACED = re.compile(r'"hivm.hir.pointer_cast"\((%[^)]*)\).* -> (.*)')
_VIEW = re.compile(r'"memref.subview"\((%\d+)\).*static_sizes = array<i64: ([\d, ]+)>')


def memory_plan(folder: Path, hivm: str, overflows: list[Overflow]) -> Json:
    """`docs/ascend-stages.md` describes the format."""
    limits = {name: int(bits) // 8 for name, bits in _LIMIT.findall(hivm)}
    listed = _listed_buffers(folder, _Allocations(hivm))
    peaks = {
        name: max(max(each["offsets"]) + each["bytes"] for each in buffers)
        for name, buffers in listed.items()
        # The planner gives up at the first memory that overflows, and leaves the rest at offset 0.
        if not (overflows and any(_collide(*pair) for pair in combinations(buffers, 2)))
    }
    if not listed and not overflows:
        peaks = _highest_addresses(hivm)
    if not overflows and '"memref.alloc"' not in hivm:
        peaks.setdefault("UB", 0)
    for overflow in overflows:
        peaks[overflow.space] = overflow.required_bits // 8
        limits[overflow.space] = overflow.available_bits // 8
    spaces = [
        {
            "name": name,
            "core": "aiv" if name == "UB" else "aic",
            "limit_bytes": limits[name],
            "peak_bytes": peaks[name],
            "buffers": listed.get(name, []),
        }
        for name in SPACES.values()
        if name in peaks and name in limits
    ]
    return {"version": _VERSION, "spaces": spaces}


def _listed_buffers(folder: Path, allocations: _Allocations) -> dict[str, list[Json]]:
    spaces = {}
    for path in sorted(folder.glob("memory_info*.json")):
        for record in json.loads(path.read_bytes())["Record"]:
            if record["scope"] in SPACES:
                buffers = [_buffer(entry, allocations) for entry in record["memory_info_array"]]
                spaces[SPACES[record["scope"]]] = _distinct(buffers)
    return spaces


def _buffer(entry: Json, allocations: _Allocations) -> Json:
    kind = _MEMREF.findall(entry["buffer"])[-1][0]
    where = entry["source_location"].removeprefix("loc(").removesuffix(")")
    first_use = allocations.first_uses.get((entry["buffer"].partition(" ")[0], kind, where), "")
    file, line, column = user_place([*places(first_use), *places(where)]) or ("", 0, 0)
    size = used_size = entry["extent"] // 8
    if used := allocations.used_elements.get((kind, where)):
        used_size = size * used // _elements(kind)
    return {
        "offsets": entry["offset"] or [0],
        "bytes": size,
        "used_bytes": used_size,
        "type": kind,
        "lifetime": entry["life_time_in_ir"],
        "file": file,
        "line": line,
        "column": column,
        "temporary": entry["is_tmpbuf"],
    }


def _distinct(buffers: list[Json]) -> list[Json]:
    """The compiler lists a buffer once for each of its copies."""
    unique = {json.dumps(each): each for each in buffers}.values()
    return sorted(unique, key=lambda each: (each["lifetime"], each["offsets"], each["line"]))


def _collide(one: Json, other: Json) -> bool:
    (start, end), (other_start, other_end) = one["lifetime"], other["lifetime"]
    in_place = one["lifetime"] == other["lifetime"]
    together = start < other_end and other_start < end
    return together and not in_place and one["offsets"][0] == other["offsets"][0]


def _highest_addresses(hivm: str) -> dict[str, int]:
    """The peaks, for the compilers that write no memory file: 1.0.0, and those for Ascend950."""
    constants = {name: int(value) for name, value in _CONSTANT.findall(hivm)}
    peaks: dict[str, int] = {}
    for operands, memref in _PLACED.findall(hivm):
        addresses = [constants[name] for name in operands.split(", ") if name in constants]
        match = _MEMREF.match(memref)
        if addresses and match and match[2] in SPACES and "?" not in match[1]:
            end = max(addresses) + math.ceil(_elements(match[1]) * _element_bits(match[1]) / 8)
            peaks[SPACES[match[2]]] = max(end, peaks.get(SPACES[match[2]], 0))
    return peaks


def _elements(kind: str) -> int:
    return math.prod(map(int, re.findall(r"(\d+)x", kind)))


def _element_bits(kind: str) -> int:
    """Of the types that a buffer may hold, only `index` has no width in its name."""
    width = re.search(r"[fi](\d+)", kind)
    return int(width[1]) if width else 64


def _first_uses(hivm: str) -> dict[str, str]:
    """The location of the first operation on each buffer, or on a view of it."""
    viewed: dict[str, str] = {}
    for view, source in _ANY_VIEW.findall(hivm):
        viewed[view] = viewed.get(source, source)
    return {
        viewed.get(name, name): location
        for operands, location in reversed(_USE.findall(hivm))
        for name in operands.split(", ")
    }


class _Allocations:
    """What the HIVM says of buffers and the memory file does not."""

    def __init__(self, hivm: str) -> None:
        self.used_elements: dict[tuple[str, str], int] = {}
        """By type and location, the padded buffers: those reached only through one smaller view."""
        self.first_uses: dict[tuple[str, str, str], str] = {}
        """By name, type and location, where each buffer that got no address is filled.

        Buffers of one type often share the location of the first, which would hide the others.
        """
        self._aliases = dict(_ALIAS.findall(hivm))
        views = {name: math.prod(map(int, sizes.split(","))) for name, sizes in _VIEW.findall(hivm)}
        mentions = Counter(re.findall(r"%\d+", re.sub(r'"annotation.mark".*', "", hivm)))
        uses = _first_uses(hivm)
        for name, operation, memref, location in _BUFFER.findall(hivm):
            if not (kind := _MEMREF.match(memref)):
                continue
            where = self._expanded(location)
            if name in views and mentions[name] == 2 and "?" not in kind[1]:
                self.used_elements[kind[1], where] = views[name]
            if name in uses and operation == "memref.alloc":
                self.first_uses[name, kind[1], where] = self._expanded(uses[name])

    def _expanded(self, location: str) -> str:
        return _STRING_OR_ALIAS.sub(
            lambda part: part[1] or self._expanded(self._aliases[part[0]]), location
        )
