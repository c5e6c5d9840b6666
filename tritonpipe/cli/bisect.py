import sys

import click

from tritonpipe.cli.inspect_options import explain_failure, subject_options
from tritonpipe.cli.options import Inputs, Machine, TakesScriptArguments
from tritonpipe.model.rules import COMPILE_ERROR
from tritonpipe.workbench.bisect import (
    Turn,
    failure_turns,
    pattern_turns,
    rule_turns,
    stage_of_rule,
)
from tritonpipe.workbench.subjects import compiled


@click.command(cls=TakesScriptArguments)
@click.option("--rule", help="Find where this rule first fires.")
@click.option("--pattern", metavar="REGEX", help="Find where a line of IR first matches.")
@click.option("--failure", is_flag=True, help="Find where the compile fails [the default].")
@click.option("-s", "--stage", help="Go no further than this stage, and match only in it.")
@subject_options
def command(
    paths: tuple[str, ...],
    rule: str | None,
    pattern: str | None,
    failure: bool,
    stage: str | None,
    inputs: Inputs,
    numbers: tuple[int, ...],
    machine: Machine,
) -> None:
    """Name the first pass at which a rule fires, a pattern appears or the compile fails.

    The exit status is 1 if that happens in no job.
    """
    if sum(map(bool, (rule, pattern, failure))) > 1:
        raise click.UsageError("give only one of --rule, --pattern and --failure")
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


def _print(job: str, event: str, turns: list[Turn]) -> None:
    if not turns:
        click.echo(f"{job}: there is no point at which {event}")
        return
    first, *later = turns
    click.echo(f"{job}: {event} first {first}\n    {first.evidence}")
    for turn in later:
        click.echo(f"  {'back' if turn.evidence else 'gone'} at {turn.step}")
