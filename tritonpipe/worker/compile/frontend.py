"""The frontend stage: from a bundle and a signature to Triton's first IR."""

from __future__ import annotations

import re
from typing import Any

from tritonpipe.model.location import Location
from tritonpipe.model.printed_locations import innermost_user_frame
from tritonpipe.worker.bundle.cann import newer_feature
from tritonpipe.worker.bundle.jit_api import places_in
from tritonpipe.worker.bundle.restore import restore
from tritonpipe.worker.bundle.unavailable import NeedsNewerRelease
from tritonpipe.worker.compile.messages import Frontend
from tritonpipe.worker.compile.stages import compiler_for, publish_module
from tritonpipe.worker.compile.triton_api import ArgumentPath, Compiler, error_places, error_words
from tritonpipe.worker.diagnostics import refusal
from tritonpipe.worker.rpc.context import Refusal, TaskContext

_ADVICE = {
    "'str' object has no attribute": "in a pipeline, write a dtype as tl.float16",
    "must be a DistributedLayout": 'in a pipeline, write {layout: "BlockedLayout(...)"}',
    "Block pointers have been removed": "Triton 3.9 removed tl.make_block_ptr. Use "
    "tl.make_tensor_descriptor, or compile with --toolchain triton==3.8.0",
}
_UNVERIFIED = "error encountered during parsing"


def frontend(request: Frontend, task: TaskContext) -> None:
    assert request.bundle is not None
    try:
        restored = restore(request.bundle, task.findings)
        constants = {name: restored.value(value) for name, value in request.constexprs.items()}
        compiler = compiler_for(request.target, task)
        module = first_module(compiler, restored.function, request.signature, constants)
    except (Refusal, OSError, MemoryError):
        raise
    except NeedsNewerRelease as lack:
        raise _not_checked(lack, places_in(lack)) from None
    except Exception as error:
        raise _located(error, task.printed()) from None
    publish_module(task, "source", module)


def first_module(
    compiler: Compiler, function: Any, signature: dict[str, Any], constants: dict[str, Any]
) -> Any:
    arguments = _Arguments()
    for position, name in enumerate(function.arg_names):
        kind = signature.get(name, "constexpr")
        arguments.types[name] = arguments.add((position,), kind, constants.get(name))
    return compiler.frontend(function, arguments.types, arguments.constants, arguments.hints)


class _Arguments:
    """A signature in the AOT spelling, taken apart as Triton wants it."""

    def __init__(self) -> None:
        self.types: dict[str, Any] = {}
        self.constants: dict[ArgumentPath, Any] = {}
        self.hints: dict[ArgumentPath, list[str]] = {}

    def add(self, path: ArgumentPath, spelling: str | list[Any], value: Any) -> Any:
        if isinstance(spelling, list):
            members = zip(spelling, value or [None] * len(spelling))
            kinds = (self.add((*path, at), *member) for at, member in enumerate(members))
            return getattr(value, "_make", tuple)(kinds)  # A named tuple keeps its names.
        kind, *hints = spelling.split(":")
        if kind == "constexpr" or "1" in hints:
            self.constants[path] = 1 if "1" in hints else value
            return "constexpr"
        if hints:
            self.hints[path] = hints
        return kind


def _located(error: Exception, printed: str) -> Refusal:
    message, _, rest = error_words(error).partition("\n")
    if feature := newer_feature(message):
        return _not_checked(NeedsNewerRelease(feature), error_places(error))
    if message.endswith(_UNVERIFIED):
        return _unverified(printed, message)
    failure = Refusal(
        message,
        location=innermost_user_frame(reversed(error_places(error))),
        log="\n".join([*rest.splitlines(), *printed.splitlines()[:20]]),
        help=next((advice for sign, advice in _ADVICE.items() if sign in message), ""),
    )
    failure.amend(exception=type(error).__name__)
    return failure


def _unverified(printed: str, message: str) -> Refusal:
    """The verifier has printed the line and the cause. For a layout, it names that first."""
    failure = refusal(printed, message)
    if cause := re.search(r"^Layout has .*[^.\n]", printed, re.MULTILINE):
        failure.amend(message=cause[0])
    return failure


def _not_checked(lack: NeedsNewerRelease, places: list[Location]) -> Refusal:
    return Refusal(
        str(lack),
        outcome="not-checked",
        location=innermost_user_frame(reversed(places)),
        help="install that release beside tritonpipe, or name its Python with --toolchain",
    )
