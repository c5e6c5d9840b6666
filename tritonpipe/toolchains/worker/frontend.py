"""The frontend stage: from a bundle and a signature to Triton's first IR."""

from __future__ import annotations

from typing import Any

from .bundle.restore import restore
from .diagnostics import user_place
from .protocol import Refusal, Request
from .triton_api import ArgumentPath, Compiler, error_places, error_words
from .triton_stages import publish_module

_ADVICE = {
    "'str' object has no attribute": "in a pipeline, write a dtype as tl.float16",
    "Block pointers have been removed": "Triton 3.9 removed tl.make_block_ptr. Use "
    "tl.make_tensor_descriptor, or compile with --toolchain triton==3.8.0",
}


def frontend(request: Request) -> None:
    bundle = request.arguments["bundle"]
    try:
        restored = restore(bundle, request.findings)
        signature, constexprs = request.arguments["signature"], request.arguments["constexprs"]
        constants = {name: restored.value(value) for name, value in constexprs.items()}
        module = first_module(Compiler(request), restored.function, signature, constants)
    except (Refusal, OSError, MemoryError):
        raise
    except Exception as error:
        raise _located(error, request.printed()) from None
    publish_module(request, "source", module)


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
    return Refusal(
        message,
        location=user_place(error_places(error)[::-1]),
        log="\n".join([*rest.splitlines(), *printed.splitlines()[:20]]),
        help=next((advice for sign, advice in _ADVICE.items() if sign in message), ""),
    )
