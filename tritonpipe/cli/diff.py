import sys

import click

from tritonpipe.cli.looking import echo_diff, explain_failure, subject_options
from tritonpipe.cli.options import Inputs, Machine, TakesScriptArguments
from tritonpipe.execution.session import Session
from tritonpipe.workbench.compare import unified_diff
from tritonpipe.workbench.show import stage_text, stage_to_read
from tritonpipe.workbench.subjects import Subject, compiled

_TROUBLE = 2


@click.command(cls=TakesScriptArguments)
@click.option("-s", "--stage", help="Such as ttir, ttgir, ptx or hivm [the last that is MLIR].")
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
        sides = _sides(session, paths, inputs, [stage] if stage else [], numbers)
    stages = [stage_to_read(subject, stage) for _, subject in sides]
    if not all(each.artifact for each in stages):
        for _, subject in sides:
            explain_failure(subject)
        sys.exit(_TROUBLE)
    (left, _), (right, _) = sides
    lines = unified_diff(stage_text(stages[0]), stage_text(stages[1]), stages[0].kind or "")
    if lines:
        echo_diff([f"--- {stages[0].name} of {left}", f"+++ {stages[1].name} of {right}", *lines])
    else:
        click.echo(f"{stages[0].name} is the same for {left} and for {right}", err=True)
    sys.exit(1 if lines else 0)


def _sides(
    session: Session,
    paths: tuple[str, ...],
    inputs: Inputs,
    stages: list[str],
    numbers: tuple[int, ...],
) -> list[tuple[str, Subject]]:
    if len(paths) != 2:
        plan = session.plan(inputs.pipeline(paths), inputs.selection())
        return [(x.label, x) for x in compiled(session, plan, stages, numbers, exactly=2)]
    plans = [(path, session.plan(inputs.pipeline([path]), inputs.selection())) for path in paths]
    return [
        (f"{subject.label} in {path}", subject)
        for path, plan in plans
        for subject in compiled(session, plan, stages, numbers, exactly=1)
    ]
