"""Finds the pass at which something starts.

Every module is tried, in order. A binary search would be wrong, since what one pass brings in
another often takes out again.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import msgspec

from tritonpipe.graph.action import Action
from tritonpipe.graph.plan import Plan, distinct_actions
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.task import File
from tritonpipe.workbench.ir_text import without_locations
from tritonpipe.workbench.show import stage_text
from tritonpipe.workbench.subjects import BINARY_KINDS, Subject
from tritonpipe.workbench.trace import is_traceable, trace

Evidence = Callable[[str], str | None]
"""What shows that the thing is in a module, or None if it is not there."""


@dataclass(frozen=True)
class Turn:
    """A point at which the thing comes or goes."""

    stage: str
    step: str | None
    """The pass. None if it is in the stage's input, and empty if no MLIR pass is the cause."""
    evidence: str | None

    def __str__(self) -> str:
        if self.step is None:
            return f"before any pass of stage {self.stage}"
        if self.step:
            return f"at {self.step}, in stage {self.stage}"
        return f"in stage {self.stage}, outside any MLIR pass"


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
        if only not in (None, stage.name) or stage.kind in BINARY_KINDS:
            continue
        turns = []
        if is_traceable(subject, stage.name):
            turns = list(_turns(subject, stage.name, partial(_matching_line, regex, "ttir")))
        if not turns and stage.artifact:
            line = _matching_line(regex, stage.kind or "", stage_text(stage))
            turns = [Turn(stage.name, "", line)] if line else []
        if turns:
            return turns
    return []


def check_rule(plan: Plan, rule: str) -> None:
    rules = [action.name for action in distinct_actions(plan.jobs) if action.produces is None]
    if rules and rule not in rules:
        raise unknown("rule for these targets", rule, rules)


def rule_turns(subject: Subject, rule: str) -> list[Turn]:
    """Within the stage that the rule reads, whose output each pass's module stands in for."""
    action = subject.action(rule)
    fired = next((each for each in subject.result.findings if each.rule == rule), None)
    if action.runs_when == "failed":
        return failure_turns(subject) if fired else []
    reached = [stage.name for stage in subject.stages if stage.name in action.needs]
    for stage in reversed([name for name in reached if is_traceable(subject, name)]):
        evidence = partial(_first_finding, subject, action, stage)
        if subject.action(stage).produces != "llir":
            if turns := list(_turns(subject, stage, evidence, generic=True)):
                return turns
    return [Turn(reached[-1], "", f"{fired.location}: {fired.message}")] if fired else []


def _turns(
    subject: Subject, stage: str, evidence: Evidence, generic: bool = False
) -> Iterator[Turn]:
    steps = trace(subject, stage, generic).steps
    start: Iterable[tuple[str | None, str]] = [(None, step.before) for step in steps[:1]]
    judge, present = cache(evidence), False
    for label, module in (*start, *((x.label, x.after) for x in steps if x.after)):
        if present != (judge(module) is not None):
            present = not present
            yield Turn(stage, label, judge(module))


def _matching_line(regex: re.Pattern[str], kind: str, module: str) -> str | None:
    lines = without_locations(module, kind).splitlines()
    return next((line.strip() for line in lines if regex.search(line)), None)


def _first_finding(subject: Subject, action: Action, stage: str, module: str) -> str | None:
    """A rule that cannot make sense of half-lowered IR has not fired."""
    file = File(".mlir", module.encode())
    inputs = [
        msgspec.structs.replace(each, files=each.files | {"ir": file})
        if each.stage == stage
        else each
        for each in map(subject.published, action.needs)
    ]
    findings = subject.rerun(action, inputs).findings
    return f"{findings[0].location}: {findings[0].message}" if findings else None
