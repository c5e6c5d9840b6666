import sys

import click

from tritonpipe.cli import wants_color
from tritonpipe.cli.options import (
    Inputs,
    Machine,
    TakesScriptArguments,
    job_and_rule_options,
    machine_options,
    paths_argument,
)


@click.command(cls=TakesScriptArguments)
@paths_argument
@click.option("--write", is_flag=True, help="Apply the diff.")
@click.option("--unsafe", is_flag=True, help="Also make changes that can alter results.")
@click.option("--migrate", is_flag=True, help="Also port the host code from CUDA to Ascend.")
@click.option(
    "--format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    help="The output's form [text].",
)
@job_and_rule_options
@machine_options
def command(
    paths: tuple[str, ...],
    write: bool,
    unsafe: bool,
    migrate: bool,
    format: str,
    inputs: Inputs,
    machine: Machine,
) -> None:
    """Print, or apply, changes that the compiler has confirmed to remove findings.

    PATHS are scripts, which are executed with no device, or one pipeline file. The exit status is
    1 if an error is left after the changes.
    """
    from tritonpipe.fixes.proof.trials import TrialRunner
    from tritonpipe.fixes.repair import Repair
    from tritonpipe.report.formats import fixes_json
    from tritonpipe.report.terminal.fixes import render

    with machine.session() as session:
        runner = TrialRunner(
            session, lambda overlay: inputs.pipeline(paths, overlay), inputs.selection()
        )
        fixes = Repair(runner, unsafe).run(migrate)
    written = False
    try:
        if write:
            fixes.write()
            written = True
    finally:
        # The diff is of most use when it could not be written.
        if format == "json":
            click.echo(fixes_json.render(fixes, written).encode("utf-8", "replace"), nl=False)
        else:
            click.echo("\n".join(render(fixes, written)), color=wants_color(sys.stdout))
    sys.exit(0 if fixes.after.passes() else 1)
