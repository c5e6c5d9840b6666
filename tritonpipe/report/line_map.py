"""Finds the line of source behind each line of IR or assembly.

This reads the printed text, since the bindings cannot say on which line an operation was printed.
"""

import os
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from tritonpipe.backends.contract import Syntax
from tritonpipe.model.base_dir import resolved
from tritonpipe.model.location import Location
from tritonpipe.model.printed_locations import (
    STRING,
    LocationAliases,
    innermost_user_frame,
    unescaped,
)

Origin: TypeAlias = Location | None

_LLVM_NODE = re.compile(r"^(!\d+) = (?:distinct )?!DI\w+\((.*)\)$", re.MULTILINE)
_LLVM_FIELD = re.compile(rf"(\w+): (?:{STRING}|([!\w]+))")
_ASSEMBLY_FILE = re.compile(rf"^\s*\.file\s+(\d+) {STRING}(?: {STRING})?", re.MULTILINE)
_ASSEMBLY_PLACE = re.compile(r"(?:\.loc|inlined_at)\s+(\d+) (\d+) (\d+)")
_ASSEMBLY_CALLER = re.compile(r"@\[ (.+?):(\d+):(\d+)")
_ASSEMBLY_END = re.compile(r"\$L__func_end|\.Lfunc_end|\s*\.section\b")
_INSTRUCTION = re.compile(r"\s+[@A-Za-z]")


def source_lines(text: str, syntax: Syntax) -> list[Origin]:
    """For each of `text.split("\\n")`, the innermost place that the user wrote, if it has one."""
    if syntax.locations == "llvm":
        return _llvm(text)
    return list(_assembly(text)) if syntax.locations == "directives" else _mlir(text)


def _memoized(resolve: Callable[[str], Origin]) -> Callable[[str], Origin]:
    """Caches each result. A cycle of references, as in IR edited by hand, gives None."""
    answers: dict[str, Origin] = {}

    def remembering(name: str) -> Origin:
        if name not in answers:
            answers[name] = None
            answers[name] = resolve(name)
        return answers[name]

    return remembering


def _mlir(text: str) -> list[Origin]:
    resolve = LocationAliases(text).user_location
    origins: list[Origin] = []
    # An operation with regions prints its location after them, at the indent of its first line.
    headers: dict[int, list[int]] = {}
    for index, line in enumerate(text.split("\n")):
        code = line.strip()
        indent = len(line) - len(line.lstrip())
        opens, closes = code.endswith("{"), code.startswith("}")
        _, marked, location = code.rpartition(" loc(")
        origins.append(resolve(location) if marked and not opens and code[0] != "#" else None)
        if opens:
            # `linalg.reduce` puts its region's arguments on a line of their own.
            first = [index - 1] if code.startswith("(") else []
            headers[indent] = [*(headers.get(indent, []) if closes else first), index]
        elif closes:
            for header in headers.pop(indent, []):
                origins[header] = origins[index]
    return origins


def _llvm(text: str) -> list[Origin]:
    nodes = {
        name: {key: string or word for key, string, word in _LLVM_FIELD.findall(fields)}
        for name, fields in _LLVM_NODE.findall(text)
    }

    @_memoized
    def resolve(name: str) -> Origin:
        if not (node := nodes.get(name)):
            return None
        scope = node if "file" in node else nodes.get(node.get("scope", ""), {})
        file = nodes.get(scope.get("file", ""), {})
        path = unescaped(os.path.join(file.get("directory", ""), file.get("filename", "")), 16)
        line, column = (node.get(key, "") for key in ("line", "column"))
        place = Location(
            resolved(path), *(int(text) if text.isdecimal() else 0 for text in (line, column))
        )
        return innermost_user_frame([place]) or resolve(node.get("inlinedAt", ""))

    marks = (re.search(r"!dbg (!\d+)", line) for line in text.split("\n"))
    return [resolve(mark[1]) if mark else None for mark in marks]


def _assembly(text: str) -> Iterator[Origin]:
    """A `.loc` holds until the next. PTX names its caller by number, and amdgcn in a comment."""
    files = {
        number: resolved(unescaped(os.path.join(first, second) if second else first, 8))
        for number, first, second in _ASSEMBLY_FILE.findall(text)
    }
    by_name = {os.path.basename(path): path for path in reversed(files.values())}
    known: dict[Location, Origin] = {}
    current, in_inline_ptx = None, False
    for line in text.split("\n"):
        # There LLVM counts the lines of the PTX as further lines of the source.
        if line.endswith(("// begin inline asm", "// end inline asm")):
            in_inline_ptx = "begin" in line
        elif not in_inline_ptx and (places := _ASSEMBLY_PLACE.findall(line)):
            here, *callers = (
                Location(files.get(file, ""), int(number), int(column))
                for file, number, column in places
            )
            callers += (
                Location(by_name[name], int(number), int(column))
                for name, number, column in _ASSEMBLY_CALLER.findall(line)
                if name in by_name
            )
            current = known[here] = innermost_user_frame([here, *callers, *map(known.get, callers)])
        elif _ASSEMBLY_END.match(line):
            current = None
        yield current if _INSTRUCTION.match(line) else None
