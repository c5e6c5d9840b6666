"""Brings IR that no compiler's stage made into the graph, verified by the real compiler."""

from __future__ import annotations

from pathlib import Path

from .diagnostics import compiler_errors
from .ir_text import hash_comment, modernized, quoted
from .protocol import Refusal, Request
from .triton_api import Compiler, adapter_opt
from .triton_stages import TRITON_MLIR, publish_module, publish_ttadapter, reprint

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
    _STAND_IN.write_text(modernized(text), "utf-8")
    try:
        _verify_and_publish(request, kind, _STAND_IN)
    except Refusal as refusal:
        if refusal.outcome != "error":
            raise
        raise _unreadable(refusal, text, name) from None
    for published in map(Path, request.files.values()):
        printed = published.read_text("utf-8")
        published.write_text(printed.replace(quoted(str(_STAND_IN)), quoted(name)), "utf-8")


def _unreadable(refusal: Refusal, text: str, name: str) -> Refusal:
    """A verifier's error keeps the Python line that the IR names, as it has no other."""
    failure = refusal.failure
    place = failure["location"] or {"file": name, "line": 0, "column": 0}
    file, line, column = place.values()
    help = ""
    if file == str(_STAND_IN):
        file = name
        if comment := hash_comment(text, line):
            line, column = comment
            help = "MLIR comments start with `//`; a `#` starts an attribute"
    log = failure["log"].replace(str(_STAND_IN), name)
    return Refusal(
        failure["message"], outcome="unreadable", location=(file, line, column), log=log, help=help
    )


def _import_rewritten(request: Request, kind: str, path: Path) -> None:
    _STAND_IN.write_bytes(path.read_bytes())
    try:
        _verify_and_publish(request, kind, _STAND_IN)
    except Refusal as refusal:
        failure = refusal.failure
        failure["message"] = f"the compiler rejects the IR that it made: {failure['message']}"
        if failure["location"] and failure["location"]["file"] == str(_STAND_IN):
            failure["location"] = None
        raise


def _verify_and_publish(request: Request, kind: str, path: Path) -> None:
    with compiler_errors(request):
        if kind in TRITON_MLIR:
            publish_module(request, kind, Compiler(request).parse(path))
        elif kind == "ttadapter":
            publish_ttadapter(request, reprint(adapter_opt(), path))
        else:
            from .bishengir_api import computes_in_registers  # Only triton-ascend can import it.

            suffix = "-a5" if computes_in_registers(request.arguments["target"]["arch"]) else ""
            tool = str(Path(request.arguments["folder"], f"bishengir-opt{suffix}"))
            request.publish("text", ".hivm", reprint(tool, path))
            request.publish("ir", ".hivm", reprint(tool, path, "--mlir-print-op-generic"))
