"""What must be known of an IR file before a compiler can be chosen to parse it."""

import os
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from tritonpipe.backends import BACKENDS, ir_kinds
from tritonpipe.backends.contract import IrKind
from tritonpipe.backends.triton import FRONTEND, TTIR
from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location
from tritonpipe.model.printed_locations import frames_in

# A compiler may add functions that run on the host, and split a kernel in one for each core.
_KERNEL_NAME = r"(?![\w$]+_infer_\w+_function\b)([\w$]+?)(?:_mix_ai[cv])?(?![\w$])"
_OPTION = re.compile(r'\b(?:ttg|triton_gpu)\.num-(warps|ctas)" = (\d+)')
_CHIP = re.compile(r'\b(?:ttg|triton_gpu)\.target"? = "([\w:]+)"')
# Triton prints the kernel's own location first.
_DEFINITION = re.compile(r'^#loc = loc\("[^"]+":.*', re.MULTILINE)


@dataclass(frozen=True)
class Outline:
    stage: str
    function: str
    definition: Location
    """The kernel's `def` if the IR names it and that file is here, or else its line in the IR."""
    backends: tuple[str, ...]
    """Those that have this stage, and can take these operations."""
    chip: str
    """The target that the IR names, if it names one."""
    options: dict[str, int]
    """Those that its layouts have fixed."""


def stage_in_name(path: Path) -> str | None:
    """`add.ttir` and `kernel.ttir.mlir` both say ttir."""
    return _stages_by_suffix().get(os.path.splitext(path.name.removesuffix(".mlir"))[1])


def without_stage(path: Path) -> Path:
    """What the files of one kernel have in common: `add` for `add.ttir` and `add.hivm.opt.mlir`."""
    parts = path.name.removesuffix(".mlir").split(".")
    stem = [parts[0], *takewhile(lambda part: f".{part}" not in _stages_by_suffix(), parts[1:])]
    return path.with_name(".".join(stem) or path.name)


def layout_options(text: str) -> dict[str, int]:
    """The options that a ttgir's layouts have fixed."""
    return {f"num_{what}": int(count) for what, count in _OPTION.findall(text)}


def outline(path: Path, text: str) -> Outline:
    code = re.sub(r"(?m)^[ \t]*//.*", "", text)
    kind = _kind(path, code)
    assert kind.syntax is not None
    function = re.search(rf"(?m)^[ \t]*(?:{kind.syntax.before_kernel_name}){_KERNEL_NAME}", code)
    line = code.count("\n", 0, function.start()) + 1 if function else 1
    chip = _CHIP.search(code)
    return Outline(
        stage=kind.name,
        function=function[1] if function else without_stage(path).name,
        definition=_source_definition(code) or Location(str(path), line),
        backends=_backends(kind, code),
        chip=chip[1] if chip else "",
        options=layout_options(code),
    )


def depth(kind: IrKind) -> int:
    """How many stages come before it."""
    having = (backend.kinds for backend in BACKENDS.values() if kind in backend.kinds)
    return next((kinds.index(kind) for kinds in having), 0)


def _stages_by_suffix() -> dict[str, str]:
    return {suffix: name for name, kind in ir_kinds().items() for suffix in kind.suffixes}


def _kind(path: Path, code: str) -> IrKind:
    """The dialects count for more than the name: `opt` output is often saved under the old one."""
    named = ir_kinds().get(stage_in_name(path) or "")
    if named and not named.is_mlir and code.strip():
        return named
    # A later stage keeps some of an earlier one's dialects, so the latest that shows decides.
    for kind in sorted(ir_kinds().values(), key=depth, reverse=True):
        if re.search(kind.dialect, code):
            return FRONTEND if (kind, named) == (TTIR, FRONTEND) else kind
    raise InputError(
        "this file holds no kernel" if code.strip() else "this file is empty",
        Location(str(path)),
        "expected a tt.func, as in ttir, or a func.func",
    )


def _backends(kind: IrKind, code: str) -> tuple[str, ...]:
    having = [name for name, backend in BACKENDS.items() if kind in backend.kinds]
    marked = [name for name in having if re.search(BACKENDS[name].ir_mark, code)]
    return tuple(having if kind in (FRONTEND, TTIR) else marked or having)


def _source_definition(code: str) -> Location | None:
    match = _DEFINITION.search(code)
    place = match and next(frames_in(match[0]), None)
    if place and os.path.isabs(place.file) and os.path.isfile(place.file):
        return Location(place.file, place.line)
    return None
