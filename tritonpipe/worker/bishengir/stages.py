"""The Ascend stages after ttadapter, which run bishengir-compile."""

from __future__ import annotations

import json
from pathlib import Path

from tritonpipe.model.bundle import Value
from tritonpipe.worker.bishengir.api import vendor_invocation
from tritonpipe.worker.bishengir.log import Log
from tritonpipe.worker.bishengir.messages import (
    CheckFlags,
    CompileBinary,
    CompileHivm,
    MemoryListing,
)
from tritonpipe.worker.bishengir.tools import FINAL, Bishengir, flag_name
from tritonpipe.worker.bishengir.trace import dumped_steps
from tritonpipe.worker.compile.messages import FlagReport
from tritonpipe.worker.compile.mlir_driver import GENERIC, LOCATIONS
from tritonpipe.worker.compile.passes.blame import blame
from tritonpipe.worker.compile.passes.spelling import pass_and_run
from tritonpipe.worker.rpc.channel import as_json_line
from tritonpipe.worker.rpc.context import Refusal, TaskContext

_COMMAND_VERSION = 1


def compile_hivm(request: CompileHivm, task: TaskContext) -> None:
    try:
        _compile_hivm(request, task)
    except Refusal as refusal:
        # An overflow is no fault of the pass that finds it.
        if refusal.outcome in ("crashed", "unsupported"):
            steps = dumped_steps(request.programs, task, task.published["command"])
            if steps and steps[-1].after is None:
                blame(request.target, task, steps[-1], refusal)
        raise


def compile_binary(request: CompileBinary, task: TaskContext) -> None:
    (previous,) = task.inputs
    if "command" not in previous.files:
        raise Refusal(
            "npubin cannot start from HIVM that bishengir-compile did not make",
            help="start from the kernel or its ttadapter, and rewrite IR before the hivm stage",
        )
    command = json.loads(previous.path("command").read_bytes())
    flags = _overridden(command["flags"], request.flags)
    binary = Bishengir(request, task).to_binary(command["input"], flags, Path(request.hivmc))
    task.publish("ir", ".npubin", binary)


def check_flags(request: CheckFlags, task: TaskContext) -> FlagReport:
    tools = Bishengir(request, task)
    known = tools.known_flags | ({"after"} if request.takes_after else set())
    given = {
        name: _spelled(value)
        for name, value in request.flags.items()
        if name in known and value is not None
    }
    after = given.pop("after", None)
    is_unknown = after is not None and tools.complaint(tools.tap, pass_and_run(after)[0])
    complaints = {name: tools.complaint(name, value) for name, value in given.items()}
    return FlagReport(
        program="bishengir-compile",
        known=sorted(known),
        complaints={name: words for name, words in complaints.items() if words},
        unknown_passes=["after"] if is_unknown else [],
    )


def _compile_hivm(request: CompileHivm, task: TaskContext) -> None:
    own_flags = dict(request.flags)
    after = own_flags.pop("after", None)
    # Rules cannot read HIVM in another form, or tell its operations apart without their lines.
    for flag in (GENERIC, LOCATIONS):
        own_flags.pop(flag_name(flag), None)
    tools = Bishengir(request, task)
    ttadapter = task.inputs[0].path("text").read_text("utf-8")
    source, vendor_flags = vendor_invocation(ttadapter, request, task.facts)
    flags = _overridden(vendor_flags, own_flags)
    command = {"version": _COMMAND_VERSION, "flags": flags, "input": source}
    task.publish("command", ".json", json.dumps(command))

    log, module = tools.to_hivm(source, flags, after)
    if any("print-ir" in name for name in own_flags):
        task.publish("log", ".txt", log.printed)
    # Passes are not written for the half-compiled HIVM of any other failure.
    ended_well = log.reached_hivmc or bool(log.overflows)
    if module and (ended_well or after):
        _publish_forms(task, tools, module)
    if ended_well:
        _publish_memory(task, log)
    if not log.reached_hivmc:
        raise log.refusal()
    if not module:
        if after:
            help = "`tritonpipe trace --stage hivm` lists the passes that it runs"
            raise Refusal(f"bishengir-compile does not run {after} on this kernel", help=help)
        raise Refusal("bishengir-compile printed no IR at all")
    task.outcome = "compiled-without-multi-buffer" if log.dropped_multi_buffer else "compiled"


def _overridden(flags: list[str], own: dict[str, Value]) -> list[str]:
    """One of the stage's own flags replaces the vendor's, or removes it if it is null."""
    kept = [flag for flag in flags if flag_name(flag) not in own]
    return kept + [
        f"--{name}={_spelled(value)}" for name, value in own.items() if value is not None
    ]


def _spelled(value: Value) -> str:
    if isinstance(value, list):
        return ",".join(map(_spelled, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _publish_forms(task: TaskContext, tools: Bishengir, module: str) -> None:
    generic = [module, *([FINAL.read_text("utf-8")] if FINAL.exists() else [])]
    text, *final = tools.ordinary_forms(generic) or generic
    task.publish("ir", ".hivm", module)
    task.publish("text", ".hivm", text)
    if final:
        task.publish("final", ".mlir", final[0])


def _publish_memory(task: TaskContext, log: Log) -> None:
    files = sorted(task.folder.glob("memory_info*.json"))
    listing = MemoryListing([file.read_text("utf-8") for file in files], list(log.overflows))
    task.publish("memory", ".json", as_json_line(listing))
