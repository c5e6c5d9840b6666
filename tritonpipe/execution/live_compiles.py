"""Compiles each kernel at the moment that a running test launches it."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tritonpipe.backends import backend_of
from tritonpipe.execution.executor import Executor
from tritonpipe.execution.job_run import JobRun
from tritonpipe.execution.judging.excuses import STATIC_ASSERT
from tritonpipe.execution.judging.failures import as_reported
from tritonpipe.execution.preparation import Preparation, Toolchains
from tritonpipe.execution.scheduler import Scheduler
from tritonpipe.graph.plan import PlannedJob, Route
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.result import NO_TTIR, StageResult
from tritonpipe.model.target import Target
from tritonpipe.model.testing import Emulation
from tritonpipe.sources.context import Testing
from tritonpipe.store.store import Store
from tritonpipe.worker.emulate.messages import Compiled, Progress, Refused

OnProgress = Callable[[Target, str, Progress], object]


class LiveCompiles:
    """The run that follows the tests finds these results in the store."""

    def __init__(
        self,
        preparation: Preparation,
        store: Store,
        executor: Executor,
        emulation: Emulation,
        on_progress: OnProgress,
    ) -> None:
        self.ran: dict[str, str] = {}
        """For the key of each result that was made here, the reason."""
        self._emulation = emulation
        self._preparation = preparation
        self._store = store
        self._executor = executor
        self._on_progress = on_progress
        self._planning = threading.Lock()

    def testing(self, target: Target, toolchains: Toolchains) -> Testing:
        compile = partial(self._compile, target, toolchains)
        return Testing(self._emulation, compile, partial(self._on_progress, target))

    def _compile(self, target: Target, toolchains: Toolchains, kernel: Kernel) -> Compiled:
        with self._planning:
            planned = _until_launch(self._preparation.job_of(kernel, target, toolchains))
        (run,) = Scheduler([planned], self._store, self._executor).finished_runs()
        self.ran |= {run.records[name].key: run.results[name].reason for name in run.ran}
        if refused := _refusal(run):
            return Compiled(refused)
        if kernel.is_gluon:
            return Compiled(Refused("not-checked", f"{NO_TTIR}, which is what the emulator runs"))
        kinds = backend_of(target).emulated_kinds(target)
        return Compiled(None, _texts(run, kinds), planned.job.kernel.signature)


def _until_launch(planned: PlannedJob) -> PlannedJob:
    """Without the passes that only advise. They run afterwards, when all launches are known."""
    limits = backend_of(planned.job.target).autotuner_skips_rules
    actions = (
        action for action in planned.route.actions if action.produces or action.name in limits
    )
    return replace(planned, route=Route(tuple(actions)))


def _refusal(run: JobRun) -> Refused | None:
    for stage in (as_reported(one, run.planned.job) for one in run.results.values()):
        if stage.failure and stage.kind:
            if stage.outcome == "not-checked":
                return Refused("not-checked", stage.failure.message)
            if stage.failure.exception == STATIC_ASSERT:
                return Refused("static-assert", stage.failure.message)
            return Refused("compiler" if stage.needs else "frontend", stage.failure.message)
    findings = (finding for record in run.records.values() for finding in record.findings)
    # A pass that edits the IR has run too. Its errors fail the run, but a device would launch.
    limits = backend_of(run.planned.job.target).autotuner_skips_rules
    errors = (one for one in findings if one.severity == "error" and one.rule in limits)
    return next((Refused("device", f"out of resource: {error.message}") for error in errors), None)


def _texts(run: JobRun, kinds: Sequence[str]) -> dict[str, str]:
    """Of each kind the last on the way to the back end's final stage, since passes may edit it."""
    depth = {kind.name: at for at, kind in enumerate(backend_of(run.planned.job.target).kinds)}
    stages = [run.results[action.name] for action in reversed(run.planned.route.actions)]
    stage: StageResult | None = max(stages, key=lambda last: depth.get(last.kind or "", -1))
    paths: dict[str, Path] = {}
    while stage:
        if stage.kind and "ir" in stage.files:
            paths.setdefault(stage.kind, Path(stage.files["ir"]))
        stage = run.results[stage.needs[0]] if stage.needs else None
    return {kind: paths[kind].read_text("utf-8") for kind in kinds if kind in paths}
