from pathlib import Path

import click

from tritonpipe.cli.options import (
    Inputs,
    Machine,
    TakesScriptArguments,
    job_options,
    machine_options,
    paths_argument,
)
from tritonpipe.model.errors import InputError
from tritonpipe.model.location import display_path
from tritonpipe.report.humanize import count, one_line, printable
from tritonpipe.sources import captured


@click.command(cls=TakesScriptArguments)
@paths_argument
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="captured",
    help="The folder to write [captured].",
)
@job_options
@machine_options
def command(paths: tuple[str, ...], out: Path, inputs: Inputs, machine: Machine) -> None:
    """Save the kernels that scripts or tests launch, with a pipeline that compiles them.

    The folder then needs neither torch nor the sources. A script's arguments go after `--`.
    """
    captured.require_replaceable(out)
    with machine.session() as session:
        loads = session.load(inputs.pipeline(paths))
    notes = (note for loaded in loads.values() for note in loaded.notes)
    said = (f"{note.location}: {text}" for note in notes for text in (note.message, *note.details))
    for line in dict.fromkeys(said):
        click.echo(one_line(line), err=True)
    selection = inputs.selection()
    selection.check_kernels([kernel for loaded in loads.values() for kernel in loaded.kernels])
    kernels = {
        str(target): [
            kernel for kernel in loaded.kernels if kernel.bundle and selection.has_kernel(kernel)
        ]
        for target, loaded in loads.items()
    }
    names = {kernel.name for listed in kernels.values() for kernel in listed}
    if not names:
        raise InputError("there is no kernel to capture")
    pipeline = display_path(str(captured.save(kernels, out).absolute()))
    click.echo(printable(f"Saved {count(len(names), 'kernel')} in {pipeline}"))
