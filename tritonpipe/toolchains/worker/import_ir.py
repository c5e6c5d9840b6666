"""Brings IR that no compiler's stage made into the graph, verified by the real compiler."""

from __future__ import annotations

from pathlib import Path

from .diagnostics import compiler_errors
from .protocol import Request
from .triton_api import Compiler, adapter_opt
from .triton_stages import TRITON_MLIR, publish_module, publish_ttadapter, reprint


def import_ir(request: Request) -> None:
    """Its input is a user's file, named by the argument `path`, or a rewriting stage's output."""
    (given,) = request.inputs
    path = given.files["ir"]
    with compiler_errors(request):
        if given.kind in TRITON_MLIR:
            publish_module(request, given.kind, Compiler(request).parse(path))
        elif given.kind == "ttadapter":
            publish_ttadapter(request, reprint(adapter_opt(), path))
        elif given.kind == "hivm":
            tool = str(Path(request.arguments["folder"], "bishengir-opt"))
            request.publish("text", ".hivm", reprint(tool, path))
            request.publish("ir", ".hivm", reprint(tool, path, "--mlir-print-op-generic"))
        else:
            request.publish("ir", f".{given.kind}", path.read_bytes())
