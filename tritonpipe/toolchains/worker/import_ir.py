"""Brings IR that no compiler's stage made into the graph, verified by the real compiler."""

from __future__ import annotations

from pathlib import Path

import triton

from .bishengir.programs import bishengir_program
from .diagnostics import compiler_errors
from .ir_text import hash_comment, locations_blanked, modernized, quoted
from .mlir_driver import GENERIC, reprint
from .protocol import Refusal, Request
from .triton_api import Compiler, adapter_opt
from .triton_stages import TRITON_MLIR, publish_module, publish_ttadapter

_MLIR = (*TRITON_MLIR, "ttadapter", "hivm")
# The parser gives this name to each operation that has no location. The real one replaces it.
_STAND_IN = Path("imported-by-tritonpipe.mlir")


def import_ir(request: Request) -> None:
    """Its input is a user's file, named by the argument `path`, or a rewriting stage's output."""
    (given,) = request.inputs
    path = given.files["ir"]
    if given.kind not in _MLIR:
        request.publish("ir", f".{given.kind}", path.read_bytes())
    elif "path" in request.arguments:
        _import_file(request, given.kind, path.read_text("utf-8"), request.arguments["path"])
    else:
        _import_rewritten(request, given.kind, path)


def _import_file(request: Request, kind: str, text: str, name: str) -> None:
    respelled = modernized(text, triton.__version__)
    # Given locations, the verifier would blame a line of Python for a fault in the IR.
    for form in dict.fromkeys([locations_blanked(respelled), respelled]):
        _STAND_IN.write_text(form, "utf-8")
        try:
            _verify_and_publish(request, kind, _STAND_IN)
        except Refusal as refusal:
            if refusal.outcome != "error":
                raise
            raise _unreadable(refusal, text, name) from None
    for published in map(Path, request.files.values()):
        printed = published.read_text("utf-8")
        published.write_text(printed.replace(quoted(str(_STAND_IN)), quoted(name)), "utf-8")


def _is_in_stand_in(refusal: Refusal) -> bool:
    return (refusal.failure["location"] or {}).get("file") == str(_STAND_IN)


def _unreadable(refusal: Refusal, text: str, name: str) -> Refusal:
    failure = refusal.failure
    _, line, column = failure["location"].values() if _is_in_stand_in(refusal) else ("", 0, 0)
    help = ""
    if comment := hash_comment(text, line):
        line, column = comment
        help = "MLIR comments start with `//`; a `#` starts an attribute"
    elif "#triton_gpu." in text:
        help = "an older Triton printed this ttgir; give the kernel's ttir, which has changed less"
    log = failure["log"].replace(str(_STAND_IN), name)
    return Refusal(
        failure["message"], outcome="unreadable", location=(name, line, column), log=log, help=help
    )


def _import_rewritten(request: Request, kind: str, path: Path) -> None:
    _STAND_IN.write_bytes(path.read_bytes())
    try:
        _verify_and_publish(request, kind, _STAND_IN)
    except Refusal as refusal:
        failure = refusal.failure
        failure["message"] = f"the compiler rejects the IR that it made: {failure['message']}"
        if _is_in_stand_in(refusal):
            failure["location"] = None
        raise


def _verify_and_publish(request: Request, kind: str, path: Path) -> None:
    with compiler_errors(request):
        if kind in TRITON_MLIR:
            publish_module(request, kind, Compiler(request).parse(path))
        elif kind == "ttadapter":
            publish_ttadapter(request, reprint(adapter_opt(), path))
        else:
            tool = bishengir_program(request, "opt")
            request.publish("text", ".hivm", reprint(tool, path))
            request.publish("ir", ".hivm", reprint(tool, path, GENERIC))
