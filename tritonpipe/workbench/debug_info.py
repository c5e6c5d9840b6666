"""Printed IR and assembly, less what says only where it came from.

This reads text, since the bindings cannot parse the ordinary form that people read.
"""

import re

from tritonpipe.graph.action import MLIR_KINDS
from tritonpipe.toolchains.worker.ir_text import unlocated

ANY_MLIR = "mlir"
"""Stands for a kind of IR where only its syntax matters."""

_DEBUG_LINE = {
    ANY_MLIR: r"#loc\d* = ",
    "llir": r"!\d+ = (distinct )?!DI|!llvm\.dbg\.|\s*#dbg_",
    "ptx": r"\s*\.(loc|file)\s|\$L__(tmp|func_begin|func_end)\d+:",
    "amdgcn": r"\s*\.(loc|file|cfi_\w+)\b|\.Ltmp\d+:",
}
_DEBUG_SECTIONS = re.compile(
    r"^\s*\.section\s+\.debug_.*?(?=^\s*\.section\s+(?!\.debug_)\S|^\s*\.amdgpu_metadata|\Z)",
    re.MULTILINE | re.DOTALL,
)


def syntax_of(kind: str) -> str:
    return ANY_MLIR if kind in MLIR_KINDS else kind


def without_locations(text: str, kind: str) -> str:
    lines = (bare_line(line, kind) for line in _DEBUG_SECTIONS.sub("", text).splitlines())
    return "".join(f"{line}\n" for line in lines if line is not None)


def bare_line(line: str, kind: str) -> str | None:
    """None for a line that is nothing but debug information."""
    syntax = syntax_of(kind)
    if syntax in _DEBUG_LINE and re.match(_DEBUG_LINE[syntax], line):
        return None
    return unlocated(line) if syntax == ANY_MLIR else re.sub(r",? !dbg !\d+", "", line)
