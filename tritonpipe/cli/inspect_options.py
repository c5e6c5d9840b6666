"""What show, trace, diff and bisect share."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from tritonpipe.cli import show_error, wants_color
from tritonpipe.cli.options import job_options, machine_options, paths_argument
from tritonpipe.execution.judging.failures import failure_help
from tritonpipe.model.errors import TritonpipeError
from tritonpipe.report.humanize import without_ci_commands
from tritonpipe.workbench.subjects import Subject

_DIFF_COLORS = {"-": "red", "+": "green", "@": "cyan"}

stage_to_read_option = click.option(
    "-s", "--stage", help="Such as ttir or sass [the last that is MLIR]."
)
_job_number_option = click.option(
    "--job",
    "numbers",
    type=click.IntRange(1),
    multiple=True,
    metavar="NUMBER",
    help="Only this one of the jobs that the other flags leave.",
)


def subject_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command `paths`, `inputs`, `numbers` and `machine`."""
    return paths_argument(job_options(_job_number_option(machine_options(command))))


def echo_diff(lines: Iterable[str]) -> None:
    for line in lines:
        click.secho(
            without_ci_commands(line), fg=_DIFF_COLORS.get(line[0]), color=wants_color(sys.stdout)
        )


def explain_failure(subject: Subject) -> bool:
    """Says so if the job failed on its way, and tells whether it did."""
    stage = subject.failed
    if stage is None or stage.failure is None:
        return False
    message = f"{subject.label}: {stage.name}: {stage.failure.message}"
    help = failure_help(stage.failure, stage.files.get("reproducer"))
    show_error(TritonpipeError(message, stage.failure.location, help))
    return True
