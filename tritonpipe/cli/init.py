import os
import shlex
from pathlib import Path

import click

from tritonpipe.backends import either, example_targets
from tritonpipe.cli.options import Inputs, Machine, cache_dir_option, names, paths_argument
from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location
from tritonpipe.model.rules import NOT_CHECKED, SCRIPT_STOPPED
from tritonpipe.report.humanize import count, printable
from tritonpipe.sources.skeleton import GUESS, skeleton, unlaunched


@click.command()
@paths_argument
@click.option(
    "-t",
    "--target",
    metavar="TARGET",
    multiple=True,
    callback=names,
    help=f"{either(example_targets())}.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="tritonpipe.yaml",
    help="The file to write [tritonpipe.yaml].",
)
@cache_dir_option
def command(
    paths: tuple[str, ...], target: tuple[str, ...], output: Path, cache_dir: str | None
) -> None:
    """Write a pipeline file for kernels that no script or test launches.

    Types are inferred from how each kernel uses its parameters, and every guess is marked.
    """
    if output.exists():
        raise InputError(f"{output} exists already", hint="remove it, or name another with -o")
    with Machine(cache_dir).session() as session:
        by_target = session.load(Inputs(target=target).pipeline(paths))
    for note in dict.fromkeys(
        f"{note.location}: {note.message}"
        for loaded in by_target.values()
        for note in loaded.notes
        if note.rule in (SCRIPT_STOPPED, NOT_CHECKED)
    ):
        click.echo(printable(f"warning: {note}"), err=True)
    bundles = unlaunched(list(by_target.values()))
    if not bundles:
        hint = "`tritonpipe check` takes the kernels that scripts and tests launch"
        raise InputError("no kernel here needs a pipeline file", hint=hint)
    text = skeleton(bundles, by_target, os.path.dirname(output.absolute()))
    try:
        output.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {Location(str(output))}: {error.strerror}") from None
    click.echo(
        f"Wrote {output}, with {count(len(bundles), 'kernel')}. Check each line marked "
        f"`{GUESS}`, then run:\n  {shlex.join(['tritonpipe', 'run', str(output)])}"
    )
