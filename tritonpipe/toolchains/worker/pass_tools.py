"""Passes in the programs that are built on MLIR's own driver, which Ascend's all are."""

from __future__ import annotations

import os
import re
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .diagnostics import tool_refusal
from .pass_spelling import Call
from .pass_steps import Step, blame
from .protocol import Request

GENERIC = "--mlir-print-op-generic"
_DUMPING = (
    "--mlir-print-ir-before-all",
    "--mlir-print-ir-after-all",
    "--mlir-print-ir-module-scope",
    "--mlir-disable-threading",
)
_HEADING = re.compile(r"// -----// IR Dump (Before|After) (\S+)( Failed)? \(([^)]*)\)")
_LISTED = re.compile(r"^ {6}( {2})?--([\w-]+)(?:=<(.*?)>)? +- +(.*)", re.MULTILINE)
_KINDS = {"": "bool", "int": "int", "uint": "int"}
_QUIET_CRASHES = {"LLVM_DISABLE_SYMBOLIZATION": "1"}


def catalogue(program: str) -> dict[str, dict[str, Any]]:
    """Each pass in the program's help, in the shape of `graph.pass_catalogue.PassInfo`."""
    listing = subprocess.check_output([program, "--help"], encoding="utf-8", errors="replace")
    passes: dict[str, dict[str, Any]] = {}
    options: dict[str, str] = {}
    for is_option, name, value, summary in _LISTED.findall(listing):
        if is_option:
            options[name] = _KINDS.get(value, "str")
        else:
            options = {}
            passes[name] = {"options": options, "summary": summary.strip()}
    return passes


def run(request: Request, command: Sequence[str], calls: Sequence[Call]) -> str:
    """What the program prints. If it fails, it runs again with dumps, to find the pass."""
    whole = [*command, *(call.flag for call in calls)]
    try:
        done = subprocess.run(
            whole, capture_output=True, check=True, env=os.environ | _QUIET_CRASHES
        )
    except subprocess.CalledProcessError as error:
        refusal = tool_refusal(error)
        last = dumped_steps(whole, calls=calls)[-1:] if calls and refusal.repeatable else []
        raise blame(request, last[0], refusal) if last else refusal from None
    os.write(2, done.stderr)
    return done.stdout.decode("utf-8", "replace")


def dumped_steps(
    command: Sequence[str], env: dict[str, str] | None = None, calls: Sequence[Call] = ()
) -> list[Step]:
    """Every pass that the command runs. `calls` has their options, which dumps leave out."""
    with subprocess.Popen(
        [*command, *_DUMPING],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | _QUIET_CRASHES | (env or {}),
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stderr is not None
        steps = _steps([(time.perf_counter(), line) for line in process.stderr])
    if steps and process.returncode < 0:
        steps[-1].after = None
    with_options = {call.name: call for call in calls}
    for step in steps:
        step.call = with_options.get(step.call.name, step.call)
    return steps


def _steps(timed_lines: list[tuple[float, str]]) -> list[Step]:
    """These programs cannot time passes, but they print nothing while one runs."""
    headings = [
        (at, match) for at, (_, line) in enumerate(timed_lines) if (match := _HEADING.match(line))
    ]
    ends = [*(at for at, _ in headings[1:]), len(timed_lines)]
    steps: list[Step] = []
    for (start, heading), end in zip(headings, ends):
        moment, class_name, failed, name = heading.groups()
        # A blank line ends the module. Diagnostics may follow it.
        module = "".join(line for _, line in timed_lines[start + 1 : end]).partition("\n\n")[0]
        if moment == "After":
            # A pass may run others, which then count as part of it.
            while steps[-1].call.name != (name or class_name):
                inner = steps.pop()
                steps[-1].seconds += inner.seconds
            steps[-1].after = None if failed else module + "\n"
            continue
        printed = min(start + module.count("\n") + 1, end - 1)
        seconds = timed_lines[min(end, len(timed_lines) - 1)][0] - timed_lines[printed][0]
        steps.append(Step(Call(name or class_name, {}), module + "\n", module + "\n", seconds))
    return steps


def bishengir_program(request: Request, tool: str) -> str:
    from .bishengir_api import computes_in_registers

    suffix = "-a5" if computes_in_registers(request.arguments["target"]["arch"]) else ""
    return str(Path(request.arguments["folder"], f"bishengir-{tool}{suffix}"))
