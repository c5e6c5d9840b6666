import sys

import click

from tritonpipe.cli import wants_color
from tritonpipe.cli.options import (
    Inputs,
    Machine,
    TakesScriptArguments,
    job_options,
    machine_options,
    paths_argument,
)
from tritonpipe.report.terminal.graph_drawing import DRAWINGS, draw


@click.command(cls=TakesScriptArguments)
@paths_argument
@click.option("--format", type=click.Choice(list(DRAWINGS), case_sensitive=False), default="text")
@job_options
@machine_options
def command(paths: tuple[str, ...], format: str, inputs: Inputs, machine: Machine) -> None:
    """Draw the stage graph, marking what is stale. It compiles nothing."""
    with machine.session() as session:
        report = session.dry_run(inputs.plan(session, paths))
    click.echo(draw(report, format), color=wants_color(sys.stdout))
