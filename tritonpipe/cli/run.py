import click

from tritonpipe.cli.options import Inputs, Machine, job_and_rule_options, machine_options
from tritonpipe.cli.reporting import Output, Rerun, output_options, rerun_options, run_and_report


@click.command()
@click.argument("pipeline", type=click.Path())
@job_and_rule_options
@rerun_options
@output_options
@machine_options
def command(pipeline: str, inputs: Inputs, rerun: Rerun, output: Output, machine: Machine) -> None:
    """Compile and analyse the kernels of a pipeline file.

    This imports the Python files that the pipeline names.
    """
    run_and_report(
        [pipeline], lambda: inputs.pipeline_file(pipeline), inputs, rerun, output, machine
    )
