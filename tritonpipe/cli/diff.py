import sys

import click

from tritonpipe.cli.inspect_options import (
    echo_diff,
    explain_failure,
    stage_to_read_option,
    subject_options,
)
from tritonpipe.cli.options import Inputs, Machine, TakesScriptArguments
from tritonpipe.execution.session import Session
from tritonpipe.workbench.compare import unified_diff
from tritonpipe.workbench.show import stage_text, stage_to_read, text_syntax
from tritonpipe.workbench.subjects import Subject, compiled

_TROUBLE = 2


@click.command(cls=TakesScriptArguments)
@stage_to_read_option
@subject_options
def command(
    paths: tuple[str, ...],
    stage: str | None,
    inputs: Inputs,
    numbers: tuple[int, ...],
    machine: Machine,
) -> None:
    """Compare two jobs at a stage, ignoring locations and the names of values.

    Give two files, two targets or two toolchains, or choose two jobs of one file. As with diff,
    the exit status is 0 if they are the same, 1 if they differ and 2 if there is trouble.
    """
    with machine.session() as session:
        sides = _sides(session, paths, inputs, stage, numbers)
    stages = [stage_to_read(subject, stage) for _, subject in sides]
    if not all(read.artifact for read in stages):
        for _, subject in sides:
            explain_failure(subject)
        sys.exit(_TROUBLE)
    (left, _), (right, _) = sides
    lines = unified_diff(stage_text(stages[0]), stage_text(stages[1]), text_syntax(stages[0]))
    if lines:
        echo_diff([f"--- {stages[0].name} of {left}", f"+++ {stages[1].name} of {right}", *lines])
    else:
        click.echo(f"{stages[0].name} is the same for {left} and for {right}", err=True)
    sys.exit(1 if lines else 0)


def _sides(
    session: Session,
    paths: tuple[str, ...],
    inputs: Inputs,
    stage: str | None,
    numbers: tuple[int, ...],
) -> list[tuple[str, Subject]]:
    """The two jobs, each with a name: one of each path, or else both of one plan."""
    if len(paths) != 2:
        subjects = compiled(session, inputs.plan(session, paths, stage), stage, numbers, exactly=2)
        return [(subject.label, subject) for subject in subjects]
    plans = [(path, inputs.plan(session, [path], stage)) for path in paths]
    return [
        (f"{subject.label} in {path}", subject)
        for path, plan in plans
        for subject in compiled(session, plan, stage, numbers, exactly=1)
    ]
