"""Lists of named passes, for `tritonpipe opt` and for stages with `passes`."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..bishengir.programs import bishengir_program
from ..diagnostics import compiler_errors
from ..mlir_driver import GENERIC, LOCATIONS, ONE_THREAD
from ..protocol import Refusal, Request
from ..triton_api import (
    IS_ASCEND,
    Compiler,
    adapter_opt,
    generic_form,
    options_in_layouts,
    plain_form,
)
from . import programs, registry
from .control import Driver, own_passes
from .spelling import Call, parse_call

_LIBRARY = "triton"
_RESULT = "result.mlir"


def tools(request: Request) -> dict[str, dict[str, Any]]:
    """Each tool's passes. The tools are in the order in which they lower a kernel."""
    of_programs = {name: programs.catalogue(path) for name, path in _programs(request).items()}
    return {_LIBRARY: registry.catalogue(), **of_programs}


def back_end_lists(request: Request) -> dict[str, list[str]]:
    return {stage: list(map(str, calls)) for stage, calls in own_passes(request).items()}


def run_list(request: Request) -> str:
    """Runs `segments`, each a tool and its passes, and returns what they printed."""
    with warnings.catch_warnings():
        # Triton's Python warns about settings that no pass reads.
        warnings.simplefilter("ignore")
        run_segments(Driver(request))
    return request.printed()


def run_segments(driver: Driver) -> None:
    request = driver.request
    (given,) = request.inputs
    path = given.files["ir"]
    for tool, spelled in request.arguments["segments"]:
        calls = list(map(parse_call, spelled))
        with compiler_errors(request):
            if tool == _LIBRARY:
                forms = _run_in_library(driver, path, calls)
            else:
                forms = _run_in_program(driver, _programs(request)[tool], path, calls)
        for role, text in forms.items():
            request.publish(role, f".{request.arguments['stage']}", text)
        path = Path(request.files["ir"])


def translate(request: Request) -> None:
    """Takes ttgir through the back end's own `stages`, with the options that its layouts fix."""
    (given,) = request.inputs
    with compiler_errors(request):
        source = Compiler(request).parse(given.files["ir"])
        options = options_in_layouts(source)
        request = dataclasses.replace(request, arguments=request.arguments | {"options": options})
        compiler = Compiler(request)
        with Driver(request).in_charge():
            for stage in request.arguments["stages"]:
                source = compiler.stage(stage)(source)
    request.publish("text", ".txt", source)


def _programs(request: Request) -> dict[str, str]:
    if not IS_ASCEND:
        return {}
    paths = (adapter_opt(), bishengir_program(request, "opt"))
    return {Path(path).name: path for path in paths if Path(path).exists()}


def _run_in_library(driver: Driver, path: Path, calls: list[Call]) -> dict[str, str]:
    request = driver.request
    compiler = Compiler(request)
    registry.load_every_dialect(compiler.context)
    if request.arguments.get("allow_unregistered"):
        registry.allow_unregistered_dialects(compiler.context)
    with _reading(request):
        module = compiler.parse(path)
    driver.run(module, calls)
    forms = {"text": str(module)}
    if request.arguments.get("plain") and not IS_ASCEND:
        forms["plain"] = plain_form(module)
    return forms | {"ir": generic_form(module)}


def _run_in_program(driver: Driver, program: str, path: Path, calls: list[Call]) -> dict[str, str]:
    request = driver.request
    command = [program, ONE_THREAD]
    if request.arguments.get("allow_unregistered"):
        command.append("--allow-unregistered-dialect")
    with _reading(request):
        generic = driver.run_program([*command, str(path), LOCATIONS], calls, GENERIC)
    Path(_RESULT).write_text(generic, "utf-8")
    forms = {"ir": generic, "text": programs.run(request, [*command, _RESULT, LOCATIONS], [])}
    if request.arguments.get("plain"):
        forms["plain"] = programs.run(request, [*command, _RESULT], [])
    return forms


@contextmanager
def _reading(request: Request) -> Iterator[None]:
    """An error that no pass is to blame for lies in the input."""
    try:
        with compiler_errors(request):
            yield
    except Refusal as refusal:
        if refusal.outcome == "error" and "reproducer" not in request.files:
            refusal.outcome = "unreadable"
        raise
