"""Every pass of a stage, with the IR before and after it."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..bishengir.programs import bishengir_program
from ..bishengir.tools import hiding_hivmc
from ..mlir_driver import GENERIC, LOCATIONS, reprint
from ..protocol import Refusal, Request
from ..triton_api import Compiler, adapter_opt, generic_form
from ..triton_stages import compile_stage
from . import programs
from .control import Driver
from .lists import run_segments
from .steps import Step


def trace_stage(request: Request) -> dict[str, Any]:
    """Runs a stage of Triton's, or a list of passes, step by step. A failure is the last step."""
    driver = Driver(request, tracing=True)
    with suppress(Refusal):
        if "segments" in request.arguments:
            run_segments(driver)
        else:
            with driver.in_charge():
                compile_stage(request)
    request.files.clear()
    trace = _packed(driver.steps)
    if request.arguments["generic"]:
        trace["modules"] = [_generic(request, text) for text in trace["modules"]]
    return trace


def trace_bishengir(request: Request) -> dict[str, Any]:
    """Its input is what the hivm stage published."""
    (stage,) = request.inputs
    flags = [GENERIC] if request.arguments["generic"] else []
    if steps := bishengir_steps(request, stage.files["command"], *flags):
        return _packed(steps)
    raise Refusal("this bishengir-compile prints no IR between passes", help="use 1.1.0 or later")


def bishengir_steps(request: Request, command_file: Path, *flags: str) -> list[Step]:
    command = json.loads(command_file.read_bytes())
    source = Path("traced.ttadapter.mlir")
    source.write_text(command["input"], "utf-8")
    program = bishengir_program(request, "compile")
    own = [flag for flag in command["flags"] if "print" not in flag]
    # Outside tuning mode, this one starts again when it finds no hivmc.
    once = ["--enable-tuning-mode"] if program.endswith("-a5") else []
    # Printing takes ten times as long as compiling, and most of these passes change nothing.
    printing = [LOCATIONS, "--mlir-print-ir-after-change", *flags]
    whole = [program, str(source), *own, *once, *printing, "-o", "traced"]
    return programs.dumped_steps(whole, env=hiding_hivmc())


def _generic(request: Request, text: str) -> str:
    path = Path("step.mlir")
    path.write_text(text, "utf-8")
    if request.arguments["stage"] == "hivm":
        return reprint(bishengir_program(request, "opt"), path, GENERIC)
    if request.arguments["stage"] == "ttadapter":
        return reprint(adapter_opt(), path, GENERIC)
    return generic_form(Compiler(request).parse(path))


def _packed(steps: list[Step]) -> dict[str, Any]:
    """Most passes change nothing, so steps refer to modules by position."""
    modules: dict[str, int] = {}

    def position(text: str | None) -> int | None:
        return None if text is None else modules.setdefault(text, len(modules))

    packed = [
        {
            "name": step.call.name,
            "options": step.call.options,
            "seconds": step.seconds,
            "before": position(step.before),
            "after": position(step.after),
        }
        for step in steps
    ]
    return {"steps": packed, "modules": list(modules)}
