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


def with_aliases_inlined(module: str) -> str:
    """As MLIR prints it in a local scope."""
    meanings = {name: location or other for name, location, other in _ALIAS.findall(module)}

    def inlined(text: str) -> str:
        return _USE.sub(
            lambda use: inlined(meanings[use[0]]) if use[0] in meanings else use[0], text
        )

    return inlined(_ALIAS.sub("", module))


def without_locations(text: str, syntax: Syntax) -> str:
    lines = (bare_line(line, syntax) for line in _DEBUG_SECTIONS.sub("", text).splitlines())
    return "".join(f"{line}\n" for line in lines if line is not None)


def bare_line(line: str, syntax: Syntax) -> str | None:
    """None for a line that is nothing but debug information."""
    if re.match(syntax.debug_line, line):
        return None
    return unlocated(line) if syntax.locations == "mlir" else re.sub(r",? !dbg !\d+", "", line)
