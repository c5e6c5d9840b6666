import os

import click
from msgspec.structs import replace

from tritonpipe.cli.options import (
    Inputs,
    Machine,
    TakesScriptArguments,
    job_and_rule_options,
    machine_options,
    paths_argument,
)
from tritonpipe.cli.reporting import Output, Rerun, output_options, run_and_report, watch_option
from tritonpipe.config.pipeline import Entry, Pipeline
from tritonpipe.execution.session import Session
from tritonpipe.graph.plan import Plan
from tritonpipe.graph.selection import Selection
from tritonpipe.model.testing import MAX_ELEMENTS, Emulation
from tritonpipe.report.terminal.test_progress import TestProgress
from tritonpipe.toolchains.task import Limits


@click.command(cls=TakesScriptArguments)
@paths_argument
@job_and_rule_options
@click.option(
    "--max-elements",
    type=click.IntRange(1),
    default=MAX_ELEMENTS,
    help=f"Refuse a launch of more programs times block size [{MAX_ELEMENTS}].",
)
@watch_option
@output_options
@machine_options
def command(
    paths: tuple[str, ...],
    inputs: Inputs,
    max_elements: int,
    watch: bool,
    output: Output,
    machine: Machine,
) -> None:
    """Run tests or scripts with no device: kernels run in an emulator, and asserts count.

    Each launch is compiled by the real compilers, and analysed as by `check`. A path may name one
    test, as in `test_add.py::test_small`. Arguments for pytest or the script go after `--`.
    """
    parts = [(path, "", "") if os.path.exists(path) else path.partition("::") for path in paths]
    files = [file for file, _, _ in parts]

    def read_pipeline() -> Pipeline:
        pipeline = inputs.pipeline(files)
        if not any(test for _, _, test in parts):
            return pipeline
        entries = (
            replace(entry, test=test) if isinstance(entry, Entry) else entry
            for entry, (_, _, test) in zip(pipeline.kernels, parts, strict=False)
        )
        return replace(pipeline, kernels=tuple(entries))

    def run_tests(session: Session, pipeline: Pipeline, selection: Selection) -> Plan:
        # A limit that suits a small test would stop its compiles, and the import of torch.
        limits, emulation = pipeline.limits, Emulation(max_elements, pipeline.limits.seconds)
        limits = replace(limits, seconds=max(limits.seconds, Limits().seconds))
        with TestProgress() as progress:
            pipeline = replace(pipeline, limits=limits)
            return session.run_tests(pipeline, selection, emulation, progress.show)

    run_and_report(files, read_pipeline, inputs, Rerun(watch=watch), output, machine, run_tests)
