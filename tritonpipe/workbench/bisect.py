"""Finds the pass at which something starts.

Every module is tried, in order. A binary search would be wrong, since what one pass brings in
another often takes out again.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from tritonpipe.backends import syntax_of
from tritonpipe.backends.contract import Syntax
from tritonpipe.backends.triton import MLIR
from tritonpipe.execution.session import Session
from tritonpipe.graph.action import Action
from tritonpipe.graph.plan import Plan
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.workbench.debug_info import without_locations
from tritonpipe.workbench.show import stage_text
from tritonpipe.workbench.subjects import Subject
from tritonpipe.workbench.trace import is_traceable, trace
from tritonpipe.worker.rpc.messages import File

Evidence = Callable[[str], str | None]
"""What shows that the thing is in a module, or None if it is not there."""


@dataclass(frozen=True)
class Turn:
    """A point at which the thing comes or goes."""

    stage: str
    step: str | None
    """The pass. None if it is in the stage's input, and empty if no one pass is known."""
    evidence: str | None

    def __str__(self) -> str:
        if self.step is None:
            return f"before any pass of stage {self.stage}"
        if self.step:
            return f"at {self.step}, in stage {self.stage}"
        return f"in stage {self.stage}"


def failure_turns(subject: Subject) -> list[Turn]:
    failed = subject.failed
    if failed is None or failed.failure is None:
        return []
    steps = trace(subject, failed.name).steps if is_traceable(subject, failed.name) else ()
    # bishengir starts again after an overflow, so only the last failure is final.
    step = steps[-1].label if steps and steps[-1].after is None else ""
    return [Turn(failed.name, step, failed.failure.message)]


def pattern_turns(subject: Subject, pattern: str, only: str | None) -> list[Turn]:
    """Within the first stage in which any line matches."""
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise InputError(f"'{pattern}' is not a regular expression: {error}") from None
    for stage in subject.stages:
        if only not in (None, stage.name) or (syntax := syntax_of(stage.kind)) is None:
            continue
        turns = []
        if is_traceable(subject, stage.name):
            turns = list(_turns(subject, stage.name, partial(_matching_line, regex, MLIR)))
        if not turns and stage.artifact:
            line = _matching_line(regex, syntax, stage_text(stage))
            turns = [Turn(stage.name, "", line)] if line else []
        if turns:
            return turns
    return []


def stage_of_rule(session: Session, plan: Plan, rule: str) -> str:
    """The stage that runs the rule's pass, which a pipeline may have given another name."""
    stages: dict[str, str] = {}
    for target, listed in plan.pipeline.stages.items():
        for name, described in session.probes.describe_passes(listed, target).items():
            if not described.declared.rewrites:
                stages |= {described.declared.name: name, name: name}
    if rule not in stages:
        raise unknown("rule for these targets", rule, stages)
    return stages[rule]


def rule_turns(subject: Subject, rule_stage: str) -> list[Turn]:
    """Tries the rule after each pass of the last stage that it reads."""
    action = subject.action(rule_stage)
    read = [stage for stage in subject.stages if stage.name in action.needs]
    if subject.result.stage(rule_stage).status == "skipped" or not read:
        return []
    last = read[-1]
    evidence = partial(_first_finding, subject, action, last.name)
    if action.runs_when == "failed":
        return failure_turns(subject) if evidence(None) else []
    if syntax_of(last.kind) == MLIR and is_traceable(subject, last.name):
        return list(_turns(subject, last.name, evidence, generic=True))
    return [Turn(last.name, "", fired)] if (fired := evidence(None)) else []


def _turns(
    subject: Subject, stage: str, evidence: Evidence, generic: bool = False
) -> Iterator[Turn]:
    steps = trace(subject, stage, generic).steps
    modules: list[tuple[str | None, str]] = [(None, steps[0].before)] if steps else []
    modules += [(step.label, step.after) for step in steps if step.after]
    judge, present = cache(evidence), False
    for label, module in modules:
        if present != (judge(module) is not None):
            present = not present
            yield Turn(stage, label, judge(module))


def _matching_line(regex: re.Pattern[str], syntax: Syntax, module: str) -> str | None:
    lines = without_locations(module, syntax).splitlines()
    return next((line.strip() for line in lines if regex.search(line)), None)


def _first_finding(subject: Subject, action: Action, stage: str, module: str | None) -> str | None:
    """With `module` as the stage's output. A rule that cannot read half-lowered IR is quiet."""
    changed = {"ir": File(".mlir", module.encode())} if module else {}
    published = {name: subject.published(name) for name in action.needs}
    published[stage] = replace(published[stage], files={**published[stage].files, **changed})
    inputs = [published[name] for name in action.needs]
    for finding in subject.ask(action.request, action, inputs).findings:
        place = finding.location if finding.file else subject.result.job.kernel.location
        return f"{place}: {finding.message}"
    return None
