"""What must be known of an IR file before a compiler can be chosen to parse it."""

import os
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location
from tritonpipe.model.target import BACKENDS, Backend

_STAGE_BY_SUFFIX = {
    ".source": "frontend",
    ".frontend": "frontend",
    ".npuir": "hivm",
    **{
        f".{name}": name for name in ("ttir", "ttgir", "ttadapter", "hivm", "llir", "ptx", "amdgcn")
    },
}
# A later stage keeps some of an earlier one's dialects, so the latest that shows decides.
_STAGE_BY_DIALECT = {
    "hivm": r"\bhivm\.hir\.|#hivm\.address_space",
    "ttgir": r"#(ttg|triton_gpu)\.|\b(ttg|triton_gpu)\.num-warps",
    "ttir": r"\btt\.func\b",
    "ttadapter": r"\bfunc\.func\b",
}
_GPU_MARKS: dict[Backend, str] = {
    "cuda": r'\.target = "cuda:|\bnvidia_mma\b|\bnvptx64\b|\bptx_kernel\b|^\.target sm_',
    "hip": r'\.target = "hip:|\bamd_(mfma|wmma)\b|\bamdgcn-amd\b|\bamdgpu_kernel\b',
}
_BEFORE_FUNCTION_NAME = (
    r'(?:tt|func)\.func (?:public )?@"?',  # MLIR
    r'"(?:tt|func)\.func".* sym_name = "',  # MLIR in generic form
    r"define (?!internal|linkonce|private|weak)[^@\n]*@",  # LLVM IR
    r"\.visible \.entry ",  # PTX
    r"\.amdhsa_kernel ",  # AMDGCN
)
_FUNCTION = re.compile(
    rf"^[ \t]*(?:{'|'.join(_BEFORE_FUNCTION_NAME)})"
    # bishengir adds functions that run on the host, and splits a kernel with `tl.dot` in two.
    r"(?![\w$]+_infer_\w+_function\b)([\w$]+?)(?:_mix_ai[cv])?(?![\w$])",
    re.MULTILINE,
)
_OPTION = re.compile(r'\b(?:ttg|triton_gpu)\.num-(warps|ctas)" = (\d+)')
_CHIP = re.compile(r'\b(?:ttg|triton_gpu)\.target"? = "([\w:]+)"')
# Triton prints the kernel's own location first.
_DEFINITION = re.compile(r'^#loc = loc\("([^"]+)":(\d+):', re.MULTILINE)


@dataclass(frozen=True)
class Outline:
    stage: str
    function: str
    definition: Location
    """The kernel's `def` if the IR names it and that file is here, or else its line in the IR."""
    backends: tuple[Backend, ...]
    """Those that have this stage, and can take these operations."""
    chip: str
    """The target that the IR names, if it names one."""
    options: dict[str, int]
    """Those that its layouts have fixed."""


def stage_in_name(path: Path) -> str | None:
    """`add.ttir` and `kernel.ttir.mlir` both say ttir."""
    return _STAGE_BY_SUFFIX.get(os.path.splitext(path.name.removesuffix(".mlir"))[1])


def without_stage(path: Path) -> Path:
    """What the files of one kernel have in common: `add` for `add.ttir` and `add.hivm.opt.mlir`."""
    parts = path.name.removesuffix(".mlir").split(".")
    stem = [parts[0], *takewhile(lambda part: f".{part}" not in _STAGE_BY_SUFFIX, parts[1:])]
    return path.with_name(".".join(stem) or path.name)


def layout_options(text: str) -> dict[str, int]:
    """The options that a ttgir's layouts have fixed."""
    return {f"num_{what}": int(count) for what, count in _OPTION.findall(text)}


def outline(path: Path, text: str) -> Outline:
    code = re.sub(r"(?m)^[ \t]*//.*", "", text)
    stage = _stage(path, code)
    function = _FUNCTION.search(code)
    line = code.count("\n", 0, function.start()) + 1 if function else 1
    chip = _CHIP.search(code)
    return Outline(
        stage=stage,
        function=function[1] if function else without_stage(path).name,
        definition=_source_definition(code) or Location(str(path), line),
        backends=_backends(stage, code),
        chip=chip[1] if chip else "",
        options=layout_options(code),
    )


def _stage(path: Path, code: str) -> str:
    """The dialects count for more than the name: `opt` output is often saved under the old one."""
    named = stage_in_name(path)
    if named in ("llir", "ptx", "amdgcn") and code.strip():
        return named
    for stage, pattern in _STAGE_BY_DIALECT.items():
        if re.search(pattern, code):
            return "frontend" if (stage, named) == ("ttir", "frontend") else stage
    raise InputError(
        "this file holds no kernel" if code.strip() else "this file is empty",
        Location(str(path)),
        "expected a tt.func, as in ttir and ttgir, or a func.func, as in ttadapter and HIVM",
    )


def _backends(stage: str, code: str) -> tuple[Backend, ...]:
    if stage in ("frontend", "ttir"):
        return BACKENDS
    if stage in ("ttadapter", "hivm"):
        return ("ascend",)
    marked = [name for name, mark in _GPU_MARKS.items() if re.search(mark, code, re.MULTILINE)]
    return tuple(marked or _GPU_MARKS)


def _source_definition(code: str) -> Location | None:
    match = _DEFINITION.search(code)
    if match and os.path.isabs(match[1]) and os.path.isfile(match[1]):
        return Location(match[1], int(match[2]))
    return None
