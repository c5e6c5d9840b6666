"""Finds the stage at which two toolchains part in a figure.

Their IR differs at almost every stage, mostly in ways that cost nothing. So the job is compiled by
one toolchain up to a stage and by the other from there on, and the figure is read each time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import msgspec

from tritonpipe.backends import syntax_of
from tritonpipe.execution.session import Session
from tritonpipe.graph.action import TargetSetup
from tritonpipe.graph.binding import import_action
from tritonpipe.graph.plan import Plan, PlannedJob, Route
from tritonpipe.model.digest import digest
from tritonpipe.model.result import StageResult
from tritonpipe.workbench.compare import unified_diff
from tritonpipe.workbench.show import stage_text
from tritonpipe.workbench.subjects import Subject
from tritonpipe.worker.rpc.messages import File, Input


@dataclass(frozen=True)
class Share:
    """What the figure gains when the second toolchain takes over these stages."""

    stages: tuple[str, ...]
    """Several, where neither toolchain can go on from the other's IR between them."""
    before: float
    after: float


def shares(session: Session, plan: Plan, old: Subject, new: Subject, metric: str) -> list[Share]:
    """In the order of the stages. They add up to the whole difference."""
    found = list(_shares(session, plan, old, new, metric))
    if all(len(share.stages) == 1 for share in found):
        return found
    # A compiler reads older IR more often than newer IR.
    backwards = [
        Share(share.stages, share.after, share.before)
        for share in _shares(session, plan, new, old, metric)
    ]
    return max(found, backwards, key=len)


def _shares(
    session: Session, plan: Plan, first: Subject, second: Subject, metric: str
) -> Iterator[Share]:
    made = {stage.name: stage for stage in second.stages}
    stages = [stage for stage in first.stages if stage.name in made]
    # For each count of stages that `first` compiles, the figure when `second` does the rest.
    figures = {0: second.result.metrics[metric]}
    for count, stage in enumerate(stages[:-1], 1):
        if count - 1 in figures and _is_same(stage, made[stage.name]):
            figures[count] = figures[count - 1]
        elif stage.artifact and syntax_of(stage.kind):
            crossed = _crossed(first, second, stages[:count])
            (result,) = session.run(replace(plan, jobs=(crossed,))).jobs
            if metric in result.metrics:
                figures[count] = result.metrics[metric]
    figures[len(stages)] = first.result.metrics[metric]
    for start, end in pairwise(figures):
        yield Share(tuple(stage.name for stage in stages[start:end]), figures[end], figures[start])


def _is_same(one: StageResult, other: StageResult) -> bool:
    """Not for what a stage measures beside its IR, as `hivm` does."""
    syntax = syntax_of(one.kind)
    if not (syntax and one.artifact and other.artifact) or one.files.keys() - {"ir", "text"}:
        return False
    return not unified_diff(stage_text(one), stage_text(other), syntax)


def _crossed(first: Subject, second: Subject, stages: list[StageResult]) -> PlannedJob:
    """The job with these stages from `first`, and the others from `second`."""
    planned, last = second.planned, stages[-1]
    actions = planned.route.by_name | {stage.name: first.action(stage.name) for stage in stages}
    options = {stage.name: first.planned.options_for(actions[stage.name]) for stage in stages}
    kind = actions[last.name].produces
    if kind and kind.is_mlir and last.artifact:
        # Generic form is tied to its version, so `second` reads the ordinary one.
        used = (one for action in planned.route.actions for one in action.toolchains)
        setup = TargetSetup(planned.job.target, tuple(dict.fromkeys(used)))
        text = File(f".{kind.name}", Path(last.artifact).read_bytes())
        actions[last.name] = replace(
            import_action(last.name, kind, setup, f"{last.name} of {first.planned.job.toolchain}"),
            given=Input(kind.name, is_mlir=True, files={"ir": text}),
            limits=actions[last.name].limits,
        )
        del options[last.name]
    return msgspec.structs.replace(
        planned,
        route=Route(tuple(actions.values())),
        stage_options={**planned.stage_options, **options},
        history_key=digest(planned.history_key, last.name),
    )
