"""The Ascend stages after ttadapter, which run bishengir-compile."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..passes.spelling import pass_and_run
from ..protocol import Refusal, Request
from .api import vendor_invocation
from .log import Log
from .memory import memory_plan
from .tools import FINAL, Bishengir, flag_name

_COMMAND_VERSION = 1


def hivm(request: Request) -> None:
    """Runs every pass that comes before hivmc. The HIVM is published on an overflow too."""
    settings = dict(request.arguments.get("settings", {}))
    after = settings.pop("after", None)
    tools = Bishengir(request)
    (ttadapter,) = request.inputs
    text = ttadapter.files["text"].read_text("utf-8")
    source, vendor = vendor_invocation(text, request.arguments["target"]["arch"], request.facts)
    chosen = _with_settings(vendor, settings)
    command = {"version": _COMMAND_VERSION, "flags": chosen, "input": source}
    request.publish("command", ".json", json.dumps(command))

    log, module = tools.to_hivm(source, chosen, after)
    if any("print-ir" in name for name in settings):
        request.publish("log", ".txt", log.printed)
    # Passes are not written for the half-compiled HIVM of any other failure.
    ended_well = log.reached_hivmc or bool(log.overflows)
    if module and (ended_well or after):
        _publish_forms(request, tools, module)
    if ended_well:
        _publish_memory(request, module or "", log)
    if not log.reached_hivmc:
        raise log.refusal()
    if not module:
        if after:
            help = "`tritonpipe trace --stage hivm` lists the passes that it runs"
            raise Refusal(f"bishengir-compile does not run {after} on this kernel", help=help)
        raise Refusal("bishengir-compile printed no IR at all")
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
            help="start from the kernel or its ttadapter, and rewrite IR before the hivm stage",
        )
    command = json.loads(previous.files["command"].read_bytes())
    hivmc = Path(request.arguments["hivmc"])
    chosen = _with_settings(command["flags"], request.arguments["settings"])
    request.publish("ir", ".npubin", Bishengir(request).to_binary(command["input"], chosen, hivmc))


def check_settings(request: Request) -> dict[str, Any]:
    """The keys that a stage's `with` may have, and what the compiler says of each bad value."""
    tools = Bishengir(request)
    known = set(tools.known_flags)
    if request.arguments["stage"] == "hivm":
        known.add("after")
    complaints = {
        name: _complaint(tools, name, _spelled(value))
        for name, value in request.arguments["settings"].items()
        if name in known and value is not None
    }
    return {"known": sorted(known), "complaints": complaints}


def _complaint(tools: Bishengir, name: str, value: str) -> str:
    if name == "after":
        pass_name, _ = pass_and_run(value)
        return tools.complaint(tools.tap, pass_name)
    return tools.complaint(name, value)


def _with_settings(flags: list[str], settings: dict[str, Any]) -> list[str]:
    """A setting replaces a flag, or removes it if it is null."""
    kept = [flag for flag in flags if flag_name(flag) not in settings]
    own = [f"--{name}={_spelled(value)}" for name, value in settings.items() if value is not None]
    return kept + own


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_spelled, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _publish_forms(request: Request, tools: Bishengir, module: str) -> None:
    generic = [module, *([FINAL.read_text("utf-8")] if FINAL.exists() else [])]
    text, *final = tools.ordinary_forms(generic) or generic
    request.publish("ir", ".hivm", module)
    request.publish("text", ".hivm", text)
    if final:
        request.publish("final", ".mlir", final[0])


def _publish_memory(request: Request, module: str, log: Log) -> None:
    plan = memory_plan(request.folder, module, log.overflows)
    request.publish("memory", ".json", json.dumps(plan))
    for space in plan["spaces"]:
        name = space["name"].lower()
        request.metrics[f"{name}_bytes"] = space["peak_bytes"]
        request.metrics[f"{name}_limit_bytes"] = space["limit_bytes"]
