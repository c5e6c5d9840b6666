"""The stages that compilers provide, and what each takes and makes."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tritonpipe.config.pipeline import Stage
from tritonpipe.config.stages import FRONTEND
from tritonpipe.graph.action import Action, Setting
from tritonpipe.model.errors import InputError
from tritonpipe.model.target import BACKENDS, Backend
from tritonpipe.toolchains.fingerprint import file_digest, worker_digest

FRONTEND_HANDLER = ".frontend:frontend"
PASSES_HANDLER = ".passes.stages:compile_stage"
HIVM_HANDLER = ".passes.stages:hivm"
_TRITON = ".triton_stages:compile_stage"


class CompilerStage(NamedTuple):
    takes: str | None
    produces: str
    backends: tuple[Backend, ...]
    handler: str


COMPILER_STAGES = {
    FRONTEND: CompilerStage(None, "frontend", BACKENDS, FRONTEND_HANDLER),
    "triton.ttir": CompilerStage("frontend", "ttir", BACKENDS, PASSES_HANDLER),
    "triton.ttgir": CompilerStage("ttir", "ttgir", ("cuda", "hip"), PASSES_HANDLER),
    "triton.llir": CompilerStage("ttgir", "llir", ("cuda", "hip"), PASSES_HANDLER),
    "triton.ptx": CompilerStage("llir", "ptx", ("cuda",), _TRITON),
    "triton.cubin": CompilerStage("ptx", "cubin", ("cuda",), _TRITON),
    "triton.amdgcn": CompilerStage("llir", "amdgcn", ("hip",), _TRITON),
    "triton.hsaco": CompilerStage("amdgcn", "hsaco", ("hip",), _TRITON),
    "triton.ttadapter": CompilerStage("ttir", "ttadapter", ("ascend",), PASSES_HANDLER),
    "bishengir.hivm": CompilerStage("ttadapter", "hivm", ("ascend",), HIVM_HANDLER),
    "bishengir.npubin": CompilerStage("hivm", "npubin", ("ascend",), ".bishengir.stages:npubin"),
}


def takes_flags(stage: Stage) -> bool:
    """Whether its `with` holds flags of bishengir-compile rather than Triton's options."""
    return stage.uses in COMPILER_STAGES and stage.uses.startswith("bishengir.")


def compiler_action(stage: Stage, setting: Setting) -> Action:
    compiler = COMPILER_STAGES[stage.uses or ""]
    if setting.target.backend not in compiler.backends:
        hint = f"add `targets: [{', '.join(compiler.backends)}]` to the stage"
        message = f"{stage.uses} does not compile for {setting.target}"
        raise InputError(message, stage.place_of("uses"), hint)
    kind = compiler.produces
    action = toolchain_action(stage.name, kind, compiler.handler, setting, stage=kind)
    if not takes_flags(stage):
        # IR holds the paths of Triton's own library.
        paths = {"the toolchain's path": setting.triton.folder} if kind == "frontend" else {}
        return extended(action, identity=paths, options=stage.settings)
    action = extended(action, arguments={"settings": stage.settings}, identity=stage.settings)
    if kind != "npubin":
        return action
    if setting.hivmc is None:
        return extended(action, skip="hivmc was not found: it comes only with CANN")
    hivmc = file_digest(Path(setting.hivmc))
    return extended(action, arguments={"hivmc": setting.hivmc}, identity={"hivmc": hivmc})


def import_action(name: str, kind: str, setting: Setting) -> Action:
    """Has the real compiler read and verify IR that it did not make."""
    return toolchain_action(name, kind, ".import_ir:import_ir", setting)


def toolchain_action(
    name: str, produces: str, handler: str, setting: Setting, **arguments: Any
) -> Action:
    """An action that runs in the target's Triton. All of `arguments` enter its key."""
    toolchains = [setting.triton]
    tools = {}
    if produces in ("hivm", "npubin"):
        toolchains.append(bishengir := setting.toolchains["ascendnpu-ir"])
        tools = {"folder": bishengir.folder}
    return Action(
        name=name,
        produces=produces,
        handler=handler,
        arguments={"target": msgspec.to_builtins(setting.target), **tools, **arguments},
        toolchains=tuple(toolchains),
        identity={
            "the stage": [handler, produces, arguments],
            "the target": str(setting.target),
            "the toolchain": [each.fingerprint for each in toolchains],
            "tritonpipe": worker_digest(),
        },
    )


def extended(action: Action, **changes: Any) -> Action:
    """The action with these fields set, except that `arguments` and `identity` are added to."""
    for name in ("arguments", "identity"):
        changes[name] = getattr(action, name) | changes.get(name, {})
    return msgspec.structs.replace(action, **changes)
