import sys

import click

from tritonpipe.backends import metrics
from tritonpipe.cli.inspect_options import explain_failure, subject_options
from tritonpipe.cli.options import Inputs, Machine, TakesScriptArguments, completing
from tritonpipe.execution.judging.comparison import Counterparts
from tritonpipe.execution.session import Session
from tritonpipe.graph.plan import Plan
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.figure import ESTIMATE
from tritonpipe.model.kernel import Job
from tritonpipe.model.rules import COMPILE_ERROR
from tritonpipe.workbench.bisect import (
    Turn,
    failure_turns,
    pattern_turns,
    rule_turns,
    stage_of_rule,
)
from tritonpipe.workbench.crossover import Share, shares
from tritonpipe.workbench.subjects import Subject, compiled


@click.command(cls=TakesScriptArguments)
@click.option("--rule", help="Find where this rule first fires.")
@click.option("--pattern", metavar="REGEX", help="Find where a line of IR first matches.")
@click.option("--failure", is_flag=True, help="Find where the compile fails [the default].")
@click.option(
    "--metric",
    shell_complete=completing(metrics),
    help="Find the stage at which two toolchains part in this figure.",
)
@click.option("-s", "--stage", help="Go no further than this stage, and match only in it.")
@subject_options
def command(
    paths: tuple[str, ...],
    rule: str | None,
    pattern: str | None,
    failure: bool,
    metric: str | None,
    stage: str | None,
    inputs: Inputs,
    numbers: tuple[int, ...],
    machine: Machine,
) -> None:
    """Name the first pass at which a rule fires, a pattern appears or the compile fails.

    With --metric and two toolchains, name the stage that moves that figure.

    The exit status is 1 if that happens in no job.
    """
    if sum(map(bool, (rule, pattern, failure, metric))) > 1:
        raise click.UsageError("give only one of --rule, --pattern, --failure and --metric")
    if metric:
        if stage:
            raise click.UsageError("--metric takes no --stage: it tries every stage")
        if metric not in metrics():
            raise unknown("metric", metric, metrics())
        with machine.session() as session:
            parted = _bisect_metric(session, inputs.plan(session, paths), metric, numbers)
        sys.exit(0 if parted else 1)
    rule = None if rule == COMPILE_ERROR else rule
    if rule and stage:
        raise click.UsageError("--rule takes no --stage: it looks in the stage that the rule reads")
    event = f"{rule} fires" if rule else f"'{pattern}' appears" if pattern else "the compile fails"
    found = False
    with machine.session() as session:
        plan = inputs.plan(session, paths)
        rule_stage = stage_of_rule(session, plan, rule) if rule else None
        for subject in compiled(session, plan, rule_stage or stage, numbers):
            if rule_stage:
                turns = rule_turns(subject, rule_stage)
            elif pattern:
                turns = pattern_turns(subject, pattern, stage)
            else:
                turns = failure_turns(subject)
            _print(subject.label, event, turns)
            if not turns:
                explain_failure(subject)
            found |= bool(turns)
    sys.exit(0 if found else 1)


def _bisect_metric(session: Session, plan: Plan, metric: str, numbers: tuple[int, ...]) -> bool:
    if not _pairs([planned.job for planned in plan.jobs]) and plan.jobs:
        hint = "such as --toolchain triton==3.6.0 --toolchain triton==3.9.0"
        raise InputError("--metric needs two toolchains for one target", hint=hint)
    subjects = compiled(session, plan, numbers=numbers, with_passes=True)
    if not (pairs := _pairs([subject.planned.job for subject in subjects])):
        raise InputError("--job must leave a job with both of its toolchains")
    parted = False
    for position, counterpart in sorted(pairs.items()):
        old, new = subjects[counterpart], subjects[position]
        if lacking := [side for side in (old, new) if metric not in side.result.metrics]:
            hint = ": name a --device" if metric == ESTIMATE and not plan.pipeline.device else ""
            click.echo(f"{lacking[0].label}: it has no {metric}{hint}")
            explain_failure(lacking[0])
        elif (figure := new.result.metrics[metric]) == old.result.metrics[metric]:
            click.echo(f"{new.label}: {metric} is {figure}, as with {old.planned.job.toolchain}")
        else:
            _print_shares(old, new, metric, shares(session, plan, old, new, metric))
            parted = True
    return parted


def _pairs(jobs: list[Job]) -> dict[int, int]:
    return Counterparts(jobs, None).in_run


def _print_shares(old: Subject, new: Subject, metric: str, found: list[Share]) -> None:
    before, after = old.result.metrics[metric], new.result.metrics[metric]
    most = max(found, key=lambda share: (share.after - share.before) * (after - before))
    several = sum(share.after != share.before for share in found) > 1
    click.echo(
        f"{new.label}: {metric} goes from {before} with {old.planned.job.toolchain} to {after}, "
        f"{'mostly ' if several else ''}in stage {' or '.join(most.stages)}"
    )
    width = max(len(", ".join(share.stages)) for share in found)
    for share in found:
        gain = f"{share.after - share.before:+g}" if share.after != share.before else "same"
        click.echo(f"    {', '.join(share.stages):<{width}}  {gain}")


def _print(job: str, event: str, turns: list[Turn]) -> None:
    if not turns:
        click.echo(f"{job}: there is no point at which {event}")
        return
    first, *later = turns
    click.echo(f"{job}: {event} first {first}\n    {first.evidence}")
    for turn in later:
        click.echo(f"  {'back' if turn.evidence else 'gone'} at {turn.step}")
