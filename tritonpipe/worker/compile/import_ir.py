"""Brings IR that no compiler's stage made into the graph, verified by the real compiler."""

from __future__ import annotations

from pathlib import Path

import triton

from tritonpipe.model.location import Location
from tritonpipe.model.printed_locations import quoted
from tritonpipe.worker.compile.ir_text import hash_comment, locations_blanked, modernized
from tritonpipe.worker.compile.messages import ImportIr
from tritonpipe.worker.compile.mlir_driver import reprint
from tritonpipe.worker.compile.stages import compiler_for, publish_module, publish_text
from tritonpipe.worker.diagnostics import compiler_errors
from tritonpipe.worker.rpc.context import Refusal, TaskContext

# The parser gives this name to each operation that has no location. The real one replaces it.
_SCRATCH = Path("imported-by-tritonpipe.mlir")


def import_ir(request: ImportIr, task: TaskContext) -> None:
    (given,) = task.inputs
    if not given.is_mlir:
        task.publish("ir", f".{given.kind}", given.path().read_bytes())
    elif request.path:
        _import_file(request, task, given.path().read_text("utf-8"), request.path)
    else:
        _import_rewritten(request, task, given.path().read_text("utf-8"))


def _import_file(request: ImportIr, task: TaskContext, text: str, name: str) -> None:
    respelled = modernized(text, triton.__version__)
    # Given locations, the verifier would blame a line of Python for a fault in the IR.
    for form in dict.fromkeys([locations_blanked(respelled), respelled]):
        try:
            _verify_and_publish(request, task, form)
        except Refusal as refusal:
            if refusal.outcome != "error":
                raise
            raise _unreadable(refusal, text, name) from None
    for published in task.published.values():
        printed = published.read_text("utf-8")
        published.write_text(printed.replace(quoted(str(_SCRATCH)), quoted(name)), "utf-8")


def _place_in_scratch(refusal: Refusal) -> Location | None:
    place = refusal.failure.location
    return place if place and place.file == str(_SCRATCH) else None


def _unreadable(refusal: Refusal, text: str, name: str) -> Refusal:
    place = _place_in_scratch(refusal) or Location("")
    line, column, help = place.line, place.column, ""
    if comment := hash_comment(text, line):
        line, column = comment
        help = "MLIR comments start with `//`; a `#` starts an attribute"
    elif "#triton_gpu." in text:
        help = "an older Triton printed this ttgir; give the kernel's ttir, which has changed less"
    return Refusal(
        refusal.failure.message,
        outcome="unreadable",
        location=Location(name, line, column),
        log=refusal.failure.log.replace(str(_SCRATCH), name),
        help=help,
    )


def _import_rewritten(request: ImportIr, task: TaskContext, text: str) -> None:
    try:
        _verify_and_publish(request, task, text)
    except Refusal as refusal:
        refusal.amend(message=f"the compiler rejects the IR that it made: {refusal}")
        if _place_in_scratch(refusal):
            refusal.amend(location=None)
        raise


def _verify_and_publish(request: ImportIr, task: TaskContext, text: str) -> None:
    kind = task.inputs[0].kind
    _SCRATCH.write_text(text, "utf-8")
    with compiler_errors(task):
        if request.opt:
            opt = task.locate(request.opt)
            publish_text(task, kind, reprint(opt, _SCRATCH), opt)
        else:
            publish_module(task, kind, compiler_for(request.target, task).parse(_SCRATCH))
