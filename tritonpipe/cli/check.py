import click

from tritonpipe.cli.options import (
    Inputs,
    Machine,
    TakesScriptArguments,
    job_and_rule_options,
    machine_options,
    paths_argument,
)
from tritonpipe.cli.reporting import Output, Rerun, output_options, rerun_options, run_and_report


@click.command(cls=TakesScriptArguments)
@paths_argument
@job_and_rule_options
@rerun_options
@output_options
@machine_options
def command(
    paths: tuple[str, ...], inputs: Inputs, rerun: Rerun, output: Output, machine: Machine
) -> None:
    """Compile and analyse scripts, tests, Inductor output or IR, with no pipeline file.

    A script is executed, with no device, to record its launches. Its arguments go after `--`.
    """
    run_and_report(paths, lambda: inputs.pipeline(paths), inputs, rerun, output, machine)
