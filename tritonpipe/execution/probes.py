"""What planning asks of toolchains and passes. Workers answer, and the store remembers."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tritonpipe.backends import BACKENDS, backend_of, compiler_stage_names
from tritonpipe.config.catalogue import builtin_passes, installed_passes, pass_reference
from tritonpipe.config.pipeline import Stage
from tritonpipe.execution.pool import LocalPool
from tritonpipe.graph.action import PassDescription, TargetSetup
from tritonpipe.graph.ingredients import ingredients_of
from tritonpipe.graph.pass_catalogue import Catalogue, Tool, unknown_pass
from tritonpipe.model.bundle import Value
from tritonpipe.model.digest import digest
from tritonpipe.model.errors import InputError, ToolchainError, unknown
from tritonpipe.model.target import Target
from tritonpipe.store.memo import Dependencies, installed_distributions, recall, remember
from tritonpipe.store.store import Store
from tritonpipe.toolchains.fingerprint import variables_with_content
from tritonpipe.toolchains.task import Task
from tritonpipe.toolchains.toolchain import Toolchain
from tritonpipe.worker.analyze.messages import DescribePass
from tritonpipe.worker.compile.messages import (
    LIBRARY,
    FlagReport,
    ListPasses,
    ListStagePasses,
    ResolvedOptions,
    ResolveOptions,
)
from tritonpipe.worker.rpc.messages import Reply, Request, reply_type

_BUILTIN_PASSES = tuple(
    f"{folder}/" for backend in BACKENDS.values() for folder in backend.pass_folders
)
# The only installed packages that can change what a built-in pass finds.
_UNDER_BUILTIN_PASSES = ("iree_base_compiler-", "ml_dtypes-", "numpy-")


class Probes:
    def __init__(self, store: Store, pool: LocalPool) -> None:
        self._store = store
        self._pool = pool

    def describe_passes(
        self, stages: Sequence[Stage], target: Target
    ) -> dict[str, PassDescription]:
        """Of the stages that use a Python pass, by their names."""
        compilers, installed = compiler_stage_names(), installed_distributions()
        return {
            stage.name: self._describe_pass(stage, target, installed)
            for outer in stages
            for stage in (outer, *outer.inserted)
            if stage.uses and stage.uses not in compilers
        }

    def resolve_options(
        self,
        triton: Toolchain,
        target: Target,
        env: dict[str, str],
        sets: Sequence[dict[str, Value]],
    ) -> list[ResolvedOptions]:
        """Each set of options, with the back end's defaults and all that it derives."""
        request = ResolveOptions(target, ())
        where = _key(Task(request, (triton,), env))
        keys = list(map(digest, sets))
        known = self._store.load("memos", where, dict[str, ResolvedOptions]) or {}
        if missing := {key: own for key, own in zip(keys, sets, strict=True) if key not in known}:
            request = replace(request, option_sets=tuple(missing.values()))
            answers = self._ask(Task(request, (triton,), env))
            known.update(zip(missing, answers, strict=True))
            self._store.save("memos", where, known)
        return [known[key] for key in keys]

    def complaint(self, triton: Toolchain, target: Target, env: dict[str, str]) -> str:
        """Why a toolchain fails its back end's probe, if it does. Only success is remembered."""
        try:
            self._remembered(Task(backend_of(target).probe(target), (triton,), env))
        except ToolchainError as error:
            return error.message.partition(" does not work: ")[2]
        return ""

    def check_flags(self, stage: Stage, check: Request[FlagReport], setup: TargetSetup) -> None:
        """Has the compiler itself judge a stage's `with`."""
        report = self._remembered(Task(check, setup.toolchains))
        for name, value in stage.settings.items():
            place = stage.place_of(f"with.{name}")
            if name not in report.known:
                what = f"flag of {report.program} {setup.toolchains[-1].version}"
                raise unknown(what, name, report.known, place)
            if name in report.unknown_passes:
                catalogue = self.pass_catalogue(setup.target, setup.toolchains)
                raise unknown_pass(str(value), catalogue.names, place)
            if complaint := report.complaints.get(name):
                raise InputError(f"{report.program} refuses this {name}: {complaint}", place)

    def pass_catalogue(
        self,
        target: Target,
        toolchains: tuple[Toolchain, ...],
        lists_under: dict[str, str] | None = None,
    ) -> Catalogue:
        """The back end's own lists take long to find, and depend on the variables `lists_under`."""
        tools = [
            Tool(
                os.path.basename(program.path) if program else LIBRARY,
                program,
                kind,
                self._remembered(Task(ListPasses(target, program), toolchains)),
            )
            for kind, program in [("", None), *backend_of(target).opt_programs(target).items()]
        ]
        if lists_under is None:
            return Catalogue(tools, {})
        lists = self._remembered(Task(ListStagePasses(target), toolchains, lists_under))
        return Catalogue(tools, lists)

    def _describe_pass(self, stage: Stage, target: Target, installed: list[str]) -> PassDescription:
        request = DescribePass(_reference(stage, target), stage.settings)
        is_builtin = request.reference.startswith(_BUILTIN_PASSES)
        if is_builtin:
            installed = [name for name in installed if name.startswith(_UNDER_BUILTIN_PASSES)]
        key = digest(ingredients_of(request), sys.executable, installed)
        if description := recall(self._store, key, PassDescription):
            return description
        answer = self._pool.call(Task(request))
        if failure := answer.failure:
            place = failure.location or stage.place_of("with" if stage.settings else "uses")
            raise InputError(failure.message, place, failure.help)
        assert answer.reply is not None
        dependencies = Dependencies.of(answer.observed)
        # What else a pass's imports look at depends on what its worker has imported before.
        files = {path: state for path, state in dependencies.files.items() if os.path.isfile(path)}
        others: object = (dependencies.variables, dependencies.folders)
        if is_builtin:
            files = {path: files[path] for path in files if path.startswith(_BUILTIN_PASSES)}
            others = None
        elif dependencies.untracked:
            others = os.urandom(16)
        description = PassDescription(
            declared=answer.reply,
            reference=request.reference,
            version=digest(files, others, installed),
            files=tuple(files),
            is_builtin=is_builtin,
        )
        remember(self._store, key, description, dependencies)
        return description

    def _remembered(self, task: Task[Reply]) -> Reply:
        """For a task that depends on nothing but its request and its toolchains."""
        key = _key(task)
        reply: Reply | None = self._store.load("memos", key, reply_type(task.request))
        if reply is None:
            reply = self._ask(task)
            self._store.save("memos", key, reply)
        return reply

    def _ask(self, task: Task[Reply]) -> Reply:
        answer, toolchain = self._pool.call(task), task.toolchains[0]
        if failure := answer.failure:
            message = f"{toolchain} in {toolchain.python} does not work: {failure.message}"
            raise ToolchainError(message, hint=failure.log.strip()[-1000:])
        assert answer.reply is not None
        return answer.reply


def _key(task: Task[Any]) -> str:
    return digest(ingredients_of(task.request), task.toolchains, variables_with_content(task.env))


def _reference(stage: Stage, target: Target) -> str:
    name = stage.uses or ""
    if reference := name if name.startswith("/") else pass_reference(name, backend_of(target)):
        return reference
    builtin = [known for known, _ in builtin_passes()]
    if name in builtin:
        hint = "name the targets that it is for under the stage's `targets`"
        raise InputError(f"there is no {name} for {target}", stage.place_of("uses"), hint)
    known = [*compiler_stage_names(), *builtin, *installed_passes()]
    raise unknown("pass or stage", name, known, stage.place_of("uses"))
