"""Printed IR and assembly, less what says only where it came from.

This reads text, since the bindings cannot parse the ordinary form that people read.
"""

import re

from tritonpipe.backends.contract import Syntax
from tritonpipe.model.printed_locations import STRING
from tritonpipe.worker.compile.ir_text import unlocated

_DEBUG_SECTIONS = re.compile(
    r"^\s*\.section\s+\.debug_.*?(?=^\s*\.section\s+(?!\.debug_)\S|^\s*\.\w+_metadata|\Z)",
    re.MULTILINE | re.DOTALL,
)
_ALIAS = re.compile(r"^([#!][\w$]+) = (?:loc\((.*)\)|(.*))\n", re.MULTILINE)
_USE = re.compile(rf"{STRING}|[#!][\w$]+(?![\w$.<])")
_LOCATION_TOKEN = re.compile(rf"{STRING}(:\d+:\d+)?|loc\(unknown\)|(?:\b(?:loc|callsite))?\(|\)")


def with_aliases_inlined(module: str, only: str = "") -> str:
    """As MLIR prints it in a local scope. `only` is the start of the names to replace."""
    meanings = {
        name: location or other
        for name, location, other in _ALIAS.findall(module)
        if name.startswith(only)
    }

    def inlined(text: str) -> str:
        return _USE.sub(
            lambda use: inlined(meanings[use[0]]) if use[0] in meanings else use[0], text
        )

    return inlined(_ALIAS.sub(lambda line: "" if line[1] in meanings else line[0], module))


def with_pretty_locations(module: str) -> str:
    """`loc("a.py":1:2)` becomes `a.py:1:2`, which cannot be parsed again."""
    kept: list[bool] = []

    def pretty(token: re.Match[str]) -> str:
        if token[0].endswith("("):
            kept.append(token[0] == "(")
            return "(" if kept[-1] else ""
        if token[0] == ")":
            return ")" if kept.pop() else ""
        if token[0] == "loc(unknown)":
            return "[unknown]"
        return token[1] + token[2] if token[2] else token[0]

    return _LOCATION_TOKEN.sub(pretty, with_aliases_inlined(module, only="#loc"))


def without_locations(text: str, syntax: Syntax) -> str:
    lines = (bare_line(line, syntax) for line in _DEBUG_SECTIONS.sub("", text).splitlines())
    return "".join(f"{line}\n" for line in lines if line is not None)


def bare_line(line: str, syntax: Syntax) -> str | None:
    """None for a line that is nothing but debug information."""
    if re.match(syntax.debug_line, line):
        return None
    return unlocated(line) if syntax.locations == "mlir" else re.sub(r",? !dbg !\d+", "", line)
