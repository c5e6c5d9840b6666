import sys

import click

from tritonpipe.cli import wants_color
from tritonpipe.cli.inspect_options import explain_failure, stage_to_read_option, subject_options
from tritonpipe.cli.options import Inputs, Machine, TakesScriptArguments
from tritonpipe.workbench.show import (
    highlighted,
    safe_for_logs,
    shown,
    stage_text,
    stage_to_read,
    text_syntax,
)
from tritonpipe.workbench.subjects import compiled


@click.command(cls=TakesScriptArguments)
@stage_to_read_option
@click.option("--line", metavar="[FILE:]LINE", help="Only what came from this line of source.")
@click.option("--locations", is_flag=True, help="Keep locations and debug information.")
@click.option("--generic", is_flag=True, help="Print MLIR's generic form, which passes read.")
@subject_options
def command(
    paths: tuple[str, ...],
    stage: str | None,
    line: str | None,
    locations: bool,
    generic: bool,
    inputs: Inputs,
    numbers: tuple[int, ...],
    machine: Machine,
) -> None:
    """Print a stage's IR, for a pipeline file or anything that `check` takes."""
    with machine.session() as session:
        subjects = compiled(session, inputs.plan(session, paths, stage), stage, numbers)
    printed = False
    for subject in subjects:
        read = stage_to_read(subject, stage)
        syntax = text_syntax(read)
        text = read.artifact and shown(subject, stage_text(read, generic), syntax, line, locations)
        if not text:
            continue
        if len(subjects) > 1:
            text = f"{syntax.comment} {read.name} of {subject.label}\n{text}"
        text = safe_for_logs(text, syntax)
        if wants_color(sys.stdout):
            text = highlighted(text, syntax)
        click.echo(text, nl=False, color=True)
        printed = True
    failures = sum(map(explain_failure, subjects))
    if line and not printed and not failures:
        click.echo(f"nothing in this stage comes from line {line}", err=True)
    sys.exit(1 if failures or not printed else 0)
