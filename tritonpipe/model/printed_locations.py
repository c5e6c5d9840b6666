"""Locations as compilers print them, in IR and in diagnostics.

Parsed IR has `tritonpipe.ir.locations`. This is for text that the bindings never see.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tritonpipe.model.base_dir import base_dir, resolved
from tritonpipe.model.location import Location

STRING = r'"((?:[^"\\\n]|\\.)*)"'
"""A quoted string. Its one group is the content, still escaped."""

_ALIAS = re.compile(r"^(#loc\d*) = loc(.*)", re.MULTILINE)
_FRAME = re.compile(rf"{STRING}(?::(\d+):(\d+))?|(#loc\d*)")
# Up to an installed package, or else up to the file's name.
_FOLDER_OUTSIDE = re.compile(r'"(?=/[^"\n]*":\d+:\d+)(?:[^"]*/(?:site|dist)-packages|[^"]*)/')
_BARE_FRAME = re.compile(r'([^\s"][^"]*?):(\d+):(\d+): ')
_DIAGNOSTIC = re.compile(r"^(.+?: )(error|warning|note|remark): (.*)", re.MULTILINE)
_EXCERPT = re.compile(r"^.*\n[ \t]*\^~*(?:\n|\Z)", re.MULTILINE)


class Diagnostic(NamedTuple):
    location: Location
    severity: str
    message: str


class LocationAliases:
    """The `#loc` lines of a printed module."""

    def __init__(self, module: str) -> None:
        self._definitions = dict(_ALIAS.findall(module))
        self._resolved: dict[str, Location | None] = {}

    def user_location(self, printed: str) -> Location | None:
        """The innermost frame of a `loc(...)` that the user wrote."""
        if printed not in self._resolved:
            # IR that was edited by hand may refer in a circle.
            self._resolved[printed] = None
            self._resolved[printed] = innermost_user_frame(
                Location(resolved(unescaped(file)), int(line), int(column))
                if line
                else self.user_location(self._definitions.get(alias, ""))
                for file, line, column, alias in _FRAME.findall(printed)
            )
        return self._resolved[printed]


def frames_in(text: str) -> Iterator[Location]:
    """Those of a `loc(...)`, innermost first, or the `file:1:2: ` that starts a diagnostic."""
    if bare := _BARE_FRAME.match(text):
        yield Location(resolved(bare[1]), int(bare[2]), int(bare[3]))
    for frame in _FRAME.finditer(text):
        if frame[2]:
            yield Location(resolved(unescaped(frame[1])), int(frame[2]), int(frame[3]))


def diagnostics_in(log: str) -> Iterator[Diagnostic]:
    """Those that name a place."""
    for prefix, severity, message in _DIAGNOSTIC.findall(log):
        if location := next(frames_in(prefix), None):
            yield Diagnostic(location, severity, message)


def whole_diagnostics_in(log: str) -> Iterator[Diagnostic]:
    """With all the lines of each message."""
    _, *parts = _DIAGNOSTIC.split(without_excerpts(log))
    for prefix, severity, first, rest in zip(*[iter(parts)] * 4):
        if location := next(frames_in(prefix), None):
            yield Diagnostic(location, severity, (first + rest).rstrip())


def without_excerpts(log: str) -> str:
    """Less each line of source that is quoted over a caret."""
    return _EXCERPT.sub("", log)


def innermost_user_frame(frames: Iterable[Location | None]) -> Location | None:
    return next((frame for frame in frames if frame and frame.line and not frame.in_library), None)


def quoted(name: str) -> str:
    """As MLIR prints a string: bytes other than plain ASCII in hexadecimal."""
    raw = name.encode("utf-8", "surrogateescape")
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%02X" % byte[0][0], raw).decode() + '"'


def with_relative_paths(text: str, toolchain_folders: Iterable[str]) -> str:
    """IR as it is kept under a base directory. Triton's own files lose their folder too."""
    if not base_dir():
        return text
    for folder in toolchain_folders:
        name = f"toolchain/{os.path.basename(folder)}/"
        text = text.replace(quoted(f"{folder}/")[:-1], quoted(name)[:-1])
    text = text.replace(quoted(f"{base_dir()}/")[:-1], '"')
    # Other IR keeps the paths of files from outside, since findings are placed by them.
    return _FOLDER_OUTSIDE.sub('"outside/', text) if "mlir_reproducer:" in text else text


def unescaped(content: str, base: int = 16) -> str:
    """MLIR and LLVM print a byte that is not ASCII in hexadecimal, and assembly in octal."""
    digits = rb"[0-9A-F]{2}" if base == 16 else rb"[0-3][0-7]{2}"
    escape = rb"\\(?:(" + digits + rb")|(.))"
    raw = re.sub(escape, lambda code: code[2] or bytes([int(code[1], base)]), content.encode())
    return os.fsdecode(raw)
