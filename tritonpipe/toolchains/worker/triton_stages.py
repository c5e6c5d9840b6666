"""Triton's stages after the frontend, each resumed from the artifact of the one before."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from .diagnostics import compiler_errors
from .mlir_driver import GENERIC, reprint
from .protocol import Request
from .triton_api import Compiler, adapter_opt, generic_form, ptxas_log_printed

TRITON_MLIR = ("frontend", "ttir", "ttgir")
_BYTES_PER_REGISTER = 4


def compile_stage(request: Request) -> None:
    kind = request.arguments["stage"]
    (previous,) = request.inputs
    path = previous.files["ir"]
    with compiler_errors(request):
        compiler = Compiler(request)
        source = compiler.parse(path) if previous.kind in TRITON_MLIR else path.read_text("utf-8")
        with ptxas_log_printed() if kind == "cubin" else nullcontext():
            output = compiler.stage(kind)(source)
        if kind in TRITON_MLIR:
            publish_module(request, kind, output)
        elif kind == "ttadapter":
            publish_ttadapter(request, output)
        else:
            request.publish("ir", f".{kind}", output)
    if kind == "llir":
        request.metrics["shared_bytes"] = compiler.shared_bytes
    elif kind == "cubin":
        request.metrics |= _ptxas_figures(request.printed())
    elif kind == "amdgcn":
        request.metrics |= _amdgcn_figures(output)


def publish_module(request: Request, extension: str, module: Any) -> None:
    request.publish("text", f".{extension}", str(module))
    request.publish("ir", f".{extension}", generic_form(module))


def publish_ttadapter(request: Request, text: str) -> None:
    request.publish("text", ".ttadapter", text)
    generic = reprint(adapter_opt(), Path(request.files["text"]), GENERIC)
    request.publish("ir", ".ttadapter", generic)


def _ptxas_figures(log: str) -> dict[str, int]:
    return {
        "registers": _figure(max, r"Used (\d+) registers", log),
        "spill_bytes": _figure(sum, r"(\d+) bytes spill stores", log),
    }


def _amdgcn_figures(assembly: str) -> dict[str, int]:
    spilled = _figure(sum, r"\.vgpr_spill_count: +(\d+)", assembly)
    # The count includes those that only move to accumulation registers, and need no scratch.
    scratch = _figure(max, r"\.private_segment_fixed_size: +(\d+)", assembly)
    return {
        "registers": _figure(max, r"\.vgpr_count: +(\d+)", assembly),
        "spill_bytes": min(spilled * _BYTES_PER_REGISTER, scratch),
    }


def _figure(combine: Callable[[list[int]], int], pattern: str, text: str) -> int:
    """A kernel that calls `noinline` functions has one figure for each."""
    return combine([0, *map(int, re.findall(pattern, text))])
