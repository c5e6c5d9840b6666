"""The jobs that show, trace, diff and bisect look into, compiled as far as they need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from tritonpipe.backends import BACKENDS, either
from tritonpipe.execution.session import Session
from tritonpipe.graph.action import Action
from tritonpipe.graph.binding import UNVERIFIED
from tritonpipe.graph.keys import JobKeys
from tritonpipe.graph.plan import Plan, PlannedJob, Route
from tritonpipe.model.bundle import Value
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.result import JobResult, StageResult
from tritonpipe.report.labels import labels_of
from tritonpipe.toolchains.task import Task
from tritonpipe.worker.rpc.messages import Answer, Input, Reply, Request


@dataclass(frozen=True)
class Subject:
    """A job that has run."""

    label: str
    planned: PlannedJob
    result: JobResult
    session: Session

    @property
    def stages(self) -> list[StageResult]:
        """Those that make IR and were reached, in order."""
        return [
            stage
            for stage in self.result.stages
            if stage.kind and stage.status != "skipped" and not stage.name.endswith(UNVERIFIED)
        ]

    @property
    def failed(self) -> StageResult | None:
        return next((stage for stage in self.result.stages if stage.failure), None)

    def action(self, name: str) -> Action:
        return self.planned.route.by_name[name]

    def published(self, name: str) -> Input:
        stage, kind = self.result.stage(name), self.action(name).produces
        assert kind is not None
        return Input(
            kind=kind.name,
            is_mlir=kind.is_mlir,
            files=stage.files,
            metrics={name: got for name, got in self.result.metrics.items() if type(got) is int},
            outcome=stage.outcome,
            failure=stage.failure,
        )

    def ask(
        self,
        request: Request[Reply],
        action: Action,
        inputs: Sequence[Input],
        options: dict[str, Value] | None = None,
    ) -> Answer[Reply]:
        """Runs a request with the toolchains and options of an action, outside the cache."""
        task: Task[Any] = JobKeys(self.planned).task(action, inputs)
        if options is not None:
            task = msgspec.structs.replace(task, options=options)
        return self.session.call(msgspec.structs.replace(task, request=request, follow_up=None))


def compiled(
    session: Session,
    plan: Plan,
    stage: str | None = None,
    numbers: Sequence[int] = (),
    exactly: int | None = None,
    with_passes: bool = False,
) -> list[Subject]:
    """The jobs that have `stage`, run no further. With none, every stage that makes IR runs."""
    labelled = _labelled(plan, stage)
    if beyond := [number for number in numbers if number > len(labelled)]:
        raise InputError(f"there is no job {beyond[0]}", hint=_menu(labelled))
    chosen = [labelled[number - 1] for number in numbers] or labelled
    if exactly not in (None, len(chosen)):
        hint = _menu(labelled) if len(labelled) > 1 else "name two files, targets or toolchains"
        raise InputError(f"expected {exactly} job(s), and found {len(chosen)}", hint=hint)
    jobs = tuple(
        job if with_passes else msgspec.structs.replace(job, route=_shortened(job.route, stage))
        for _, job in chosen
    )
    results = session.run(replace(plan, jobs=jobs)).jobs
    return [
        Subject(label, job, result, session)
        for (label, _), job, result in zip(chosen, jobs, results, strict=True)
    ]


def _labelled(plan: Plan, stage: str | None) -> list[tuple[str, PlannedJob]]:
    if not plan.jobs:
        hint = "; ".join(note.message for note in plan.notes)
        raise InputError("there is no kernel here", hint=hint)
    names = {action.name: None for job in plan.jobs for action in job.route.actions}
    if stage and stage not in names:
        if owners := [
            backend.example
            for backend in BACKENDS.values()
            if any(view.produces.name == stage for view in backend.views.values())
        ]:
            hint = f"it is made for targets such as {either(owners)}"
            raise InputError(f"none of these jobs has {stage}", hint=hint)
        raise unknown("stage", stage, names)
    jobs = [
        job
        for job in plan.jobs
        if not stage or any(action.name == stage for action in job.route.actions)
    ]
    labels = labels_of([planned.job for planned in jobs])
    return list(zip(map(str, labels), jobs, strict=True))


def _menu(labelled: Sequence[tuple[str, PlannedJob]], most: int = 30) -> str:
    lines = [f"{number:>10}  {label}" for number, (label, _) in enumerate(labelled[:most], 1)]
    more = [f"{'...':>10}"] if len(labelled) > most else []
    return "\n".join(["choose with --kernel, --target, --where or --job NUMBER:", *lines, *more])


def _shortened(route: Route, stage: str | None) -> Route:
    wanted = {stage} if stage else {action.name for action in route.actions if action.produces}
    for action in reversed(route.actions):
        if action.name in wanted:
            wanted.update(action.needs)
    actions = (
        action if action.name in wanted else replace(action, skip="not needed")
        for action in route.actions
    )
    return Route(tuple(actions))
