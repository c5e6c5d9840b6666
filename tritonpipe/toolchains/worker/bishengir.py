"""The Ascend stages after ttadapter, which run bishengir-compile."""

from __future__ import annotations

import json
import os
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from .bishengir_api import computes_in_registers, vendor_invocation
from .bishengir_log import Log
from .bishengir_memory import memory_plan
from .protocol import Refusal, Request

_SOURCE = "kernel.ttadapter.mlir"
_FINAL = "module.hivm.opt.mlir"
_LOWERING = "convert-hivm-to-std"
_PLANNING = "hivm-plan-memory"
_PRINTING = ("--mlir-disable-threading", "--mlir-print-debuginfo", "--mlir-print-op-generic")


def hivm(request: Request) -> None:
    """Runs every pass that comes before hivmc. The HIVM is published on an overflow too."""
    settings = dict(request.arguments.get("settings", {}))
    after = settings.pop("after", request.arguments.get("after"))
    program = _program(request, "compile")
    (ttadapter,) = request.inputs
    source, vendor_flags = vendor_invocation(
        ttadapter.files["text"].read_text("utf-8"),
        request.arguments["target"]["arch"],
        request.facts,
    )
    chosen = _with_settings(vendor_flags, settings)
    request.publish(
        "command", ".json", json.dumps({"version": 1, "flags": chosen, "input": source})
    )

    tapping = [flag for flag in _tapping(after) if _name(flag) not in map(_name, chosen)]
    log = _compile(program, source, chosen + [f for f in tapping if _name(f) in _known(program)])
    if module := _tapped(log, after):
        _publish_module(request, module, log)
    if not log.reached_hivmc:
        raise log.refusal()
    if not module:
        raise Refusal(f"bishengir-compile did not run a pass named {after or _LOWERING}")
    if Path(_FINAL).exists():
        request.publish("final", ".mlir", Path(_FINAL).read_bytes())
    request.outcome = "compiled-without-multi-buffer" if log.dropped_multi_buffer else "compiled"


def npubin(request: Request) -> None:
    """Repeats the hivm stage's command with hivmc in reach.

    bishengir-compile adapts its output and hivmc's flags to the version of hivmc that it finds,
    so it must be the one to call it.
    """
    (previous,) = request.inputs
    if "command" not in previous.files:
        raise Refusal(
            f"npubin cannot start from '{previous.stage}', which bishengir-compile did not make",
            help="start from the ttadapter or the kernel, and rewrite the IR before the hivm stage",
        )
    command = json.loads(previous.files["command"].read_bytes())
    hivmc = Path(request.arguments["hivmc"])
    log = _compile(_program(request, "compile"), command["input"], command["flags"], hivmc.parent)
    binaries = [path for path in map(Path, ("kernel.o", "kernel_reloc.o")) if path.exists()]
    if not binaries:
        raise log.refusal()
    request.publish("ir", ".npubin", binaries[0].read_bytes())


def flags(request: Request) -> list[str]:
    """The keys that a stage's `with` may have."""
    return sorted({*_known(_program(request, "compile")), "after"})


def _program(request: Request, tool: str) -> Path:
    arch = request.arguments["target"]["arch"]
    suffix = "-a5" if computes_in_registers(arch) else ""
    program = Path(request.arguments["folder"], f"bishengir-{tool}{suffix}")
    if tool == "compile" and not program.exists():
        raise Refusal(
            f"{arch} needs {program.name}, which is not in {program.parent}",
            help="compile with --toolchain ascendnpu-ir==1.2.0",
            repeatable=False,
        )
    return program


@cache
def _known(program: Path) -> frozenset[str]:
    """The flags that this build takes. Its version does not say: 1.0.0 calls itself 0.1.0."""
    listing = subprocess.check_output([program, "--help-hidden"], encoding="utf-8")
    return frozenset(re.findall(r"^  --([\w-]+)", listing, re.MULTILINE))


def _name(flag: str) -> str:
    return flag.removeprefix("--").partition("=")[0]


def _with_settings(vendor_flags: list[str], settings: dict[str, Any]) -> list[str]:
    kept = [flag for flag in vendor_flags if _name(flag) not in settings]
    return kept + [
        f"--{name}={_spelled(value)}" for name, value in settings.items() if value is not None
    ]


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_spelled, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _tapping(after: str | None) -> list[str]:
    """Flags that change what is printed and kept, and not what is compiled."""
    dumps = (
        [f"--mlir-print-ir-after={after},{_PLANNING}"]
        if after
        else [f"--mlir-print-ir-before={_LOWERING}", "--mlir-print-ir-after-failure"]
    )
    whole = "--mlir-print-ir-module-scope"
    return [*_PRINTING, *dumps, whole, "--save-temps=.", "--enable-memory-display"]


def _compile(program: Path, source: str, chosen: list[str], hivmc: Path | None = None) -> Log:
    """Runs in the task's folder. With no `hivmc` folder it stops short of one on the PATH."""
    Path(_SOURCE).write_text(source, "utf-8")
    environment = os.environ | {"BISHENG_INSTALL_PATH": str(hivmc or "")}
    if hivmc is None:
        environment["PATH"] = ""
    done = subprocess.run(
        [program, _SOURCE, *chosen, "-o", "kernel"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=environment | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
        check=False,
    )
    return Log(done.stderr.decode("utf-8", "replace"), done.returncode)


def _tapped(log: Log, after: str | None) -> str | None:
    """The last dump is of the last attempt, and of a module whose every function has had the pass."""
    wanted = after or (_LOWERING if log.reached_hivmc else _PLANNING)
    if not (after or log.reached_hivmc or log.overflows):
        return None
    return next((ir for title, ir in reversed(log.dumps) if f"({wanted})" in title), None)


def _publish_module(request: Request, module: str, log: Log) -> None:
    request.publish("ir", ".hivm", module)
    reprint = [_program(request, "opt"), request.files["ir"], *_PRINTING[:2]]
    if Path(reprint[0]).exists():
        done = subprocess.run(reprint, capture_output=True, check=False)
        if done.returncode == 0:
            request.publish("text", ".hivm", done.stdout)
    plan = memory_plan(request.folder, module, log.overflows)
    request.publish("memory", ".json", json.dumps(plan))
    for space in plan["spaces"]:
        name = space["name"].lower()
        request.metrics[f"{name}_bytes"] = space["peak_bytes"]
        request.metrics[f"{name}_limit_bytes"] = space["limit_bytes"]
