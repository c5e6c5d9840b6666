"""What planning asks of toolchains and passes. Workers answer, and the store remembers."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from tritonpipe.config.catalogue import builtin_passes, installed_passes, pass_reference
from tritonpipe.config.pipeline import Stage
from tritonpipe.execution.pool import LocalPool
from tritonpipe.graph.action import PassDescription, Setting
from tritonpipe.graph.binding import pass_api_digest
from tritonpipe.graph.compilers import COMPILER_STAGES
from tritonpipe.graph.keys import variables_with_content
from tritonpipe.graph.pass_catalogue import Catalogue, unknown_pass
from tritonpipe.model.digest import digest
from tritonpipe.model.errors import InputError, ToolchainError, unknown
from tritonpipe.model.kernel import Value
from tritonpipe.model.target import Target
from tritonpipe.model.task import Task
from tritonpipe.store.memo import Dependencies, recall, remember
from tritonpipe.store.store import Store
from tritonpipe.toolchains.fingerprint import file_digest, worker_digest
from tritonpipe.toolchains.toolchain import Toolchain, ToolchainKind, host_interpreter


class Resolution(msgspec.Struct, frozen=True):
    values: dict[str, Value] = {}
    error: str = ""


class Probes:
    def __init__(self, store: Store, pool: LocalPool) -> None:
        self._store = store
        self._pool = pool

    def describe_pass(self, stage: Stage, target: Target) -> PassDescription:
        reference = _reference(stage, target)
        key = digest("pass", reference, stage.settings, pass_api_digest(), sys.executable)
        if description := recall(self._store, key, PassDescription):
            return description
        arguments = {
            "reference": reference,
            "version": file_digest(Path(reference)),
            "settings": stage.settings,
        }
        task = Task(handler="tritonpipe.execution.pass_handlers:describe", arguments=arguments)
        answer = self._pool.call(host_interpreter(), task)
        if failure := answer.failure:
            place = failure.location or stage.place_of("with" if stage.settings else "uses")
            raise InputError(failure.message, place, failure.help)
        dependencies = Dependencies.now(answer.value["files"])
        version = digest(sorted(dependencies.files.values()))
        described = answer.value | {"reference": reference, "version": version}
        description = msgspec.convert(described, PassDescription)
        remember(self._store, key, description, dependencies)
        return description

    def resolve_options(
        self,
        toolchain: Toolchain,
        target: Target,
        env: dict[str, str],
        sets: Sequence[dict[str, Value]],
    ) -> list[Resolution]:
        """Each set of options, with the back end's defaults and all that it derives."""
        where = digest("options", toolchain, target, variables_with_content(env), worker_digest())
        keys = [digest(where, given) for given in sets]
        known = {key: self._store.load("memos", key, Resolution) for key in dict.fromkeys(keys)}
        if missing := {key: x for key, x in zip(keys, sets, strict=True) if known[key] is None}:
            arguments = {"target": target, "sets": list(missing.values())}
            answers = self._ask(toolchain, env, ".options:resolve", arguments)
            for key, resolution in zip(missing, answers, strict=True):
                known[key] = msgspec.convert(resolution, Resolution)
                self._store.save("memos", key, known[key])
        return [known[key] or Resolution() for key in keys]

    def check_flags(self, stage: Stage, setting: Setting) -> None:
        """Has bishengir-compile itself judge a stage's `with`."""
        bishengir = setting.toolchains["ascendnpu-ir"]
        arguments = {
            "target": setting.target,
            "folder": bishengir.folder,
            "stage": COMPILER_STAGES[stage.uses or ""].produces,
            "settings": stage.settings,
        }
        handler = ".bishengir.stages:check_settings"
        answer = self._remembered([setting.triton, bishengir], {}, handler, arguments)
        for name in stage.settings:
            place = stage.place_of(f"with.{name}")
            if name not in answer["known"]:
                what = f"flag of bishengir-compile {bishengir.version}"
                raise unknown(what, name, answer["known"], place)
            if name == "after" and answer["complaints"].get(name):
                catalogue = self.pass_catalogue(setting.target, setting.toolchains)
                raise unknown_pass(str(stage.settings[name]), catalogue.names, place)
            if complaint := answer["complaints"].get(name):
                raise InputError(f"bishengir-compile refuses this {name}: {complaint}", place)

    def pass_catalogue(
        self,
        target: Target,
        toolchains: Mapping[ToolchainKind, Toolchain],
        lists_under: dict[str, str] | None = None,
    ) -> Catalogue:
        """The back end's own lists take long to find, and depend on the variables `lists_under`."""
        used = list(toolchains.values())
        arguments = {"target": target, "folder": used[1].folder if len(used) > 1 else ""}
        found = {"tools": self._remembered(used, {}, ".passes.lists:tools", arguments)}
        if lists_under is not None:
            handler = ".passes.lists:back_end_lists"
            found["lists"] = self._remembered(used, lists_under, handler, arguments)
        return msgspec.convert(found, Catalogue)

    def _remembered(
        self,
        toolchains: Sequence[Toolchain],
        env: dict[str, str],
        handler: str,
        arguments: dict[str, Any],
    ) -> Any:
        """The value of a handler that runs in the first toolchain, and depends on nothing else."""
        key = digest(handler, arguments, toolchains, env, worker_digest())
        value = self._store.load("memos", key, object)
        if value is None:
            value = self._ask(toolchains[0], env, handler, arguments)
            self._store.save("memos", key, value)
        return value

    def _ask(
        self, toolchain: Toolchain, env: dict[str, str], handler: str, arguments: dict[str, Any]
    ) -> Any:
        task = Task(handler=handler, arguments=arguments)
        answer = self._pool.call(toolchain.interpreter(env), task)
        if failure := answer.failure:
            message = f"{toolchain} in {toolchain.python} does not work: {failure.message}"
            raise ToolchainError(message, hint=failure.log.strip()[-1000:])
        return answer.value


def _reference(stage: Stage, target: Target) -> str:
    name = stage.uses or ""
    if reference := name if name.startswith("/") else pass_reference(name, target.backend):
        return reference
    builtin = [each for each, _ in builtin_passes()]
    if name in builtin:
        hint = "name the targets that it is for under the stage's `targets`"
        raise InputError(f"there is no {name} for {target}", stage.place_of("uses"), hint)
    known = [*COMPILER_STAGES, *builtin, *installed_passes()]
    raise unknown("pass or stage", name, known, stage.place_of("uses"))
