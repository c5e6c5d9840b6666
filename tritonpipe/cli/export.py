import os
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from tritonpipe.backends import backend_of
from tritonpipe.cli import show_error
from tritonpipe.cli.inspect_options import explain_failure
from tritonpipe.cli.options import (
    Inputs,
    Machine,
    TakesScriptArguments,
    job_options,
    machine_options,
    paths_argument,
)
from tritonpipe.model.errors import InputError
from tritonpipe.report.humanize import count, one_line
from tritonpipe.workbench.export import NotExported, export_job
from tritonpipe.workbench.subjects import compiled
from tritonpipe.worker.compile.messages import CacheEntry


@click.command(cls=TakesScriptArguments)
@paths_argument
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder to write. What is already in it stays.",
)
@click.option(
    "--deploy-dir",
    type=click.Path(path_type=Path),
    help="The absolute path that the folder will have where it is used [its path here].",
)
@job_options
@machine_options
def command(
    paths: tuple[str, ...], out: Path, deploy_dir: Path | None, inputs: Inputs, machine: Machine
) -> None:
    """Write a folder for TRITON_CACHE_DIR, so that Triton's JIT compiles none of these kernels.

    It takes a pipeline file or anything that `check` takes. The exit status is 1 if a job could
    not be exported, or if a script stopped before its end.
    """
    deployed = deploy_dir or Path(os.path.abspath(out))
    if not deployed.is_absolute():
        raise click.BadParameter("it must be an absolute path", param_hint="--deploy-dir")
    pipeline = inputs.pipeline(paths)
    for target in pipeline.targets:
        if inputs.selection().has_target(target) and not backend_of(target).exports:
            hint = "choose the GPU targets with --target"
            raise InputError(f"kernels for {target} cannot be exported", hint=hint)
    entries, is_whole = {}, True
    with machine.session() as session:
        plan = session.plan(pipeline, inputs.selection())
        for subject in compiled(session, plan):
            if explain_failure(subject):
                is_whole &= bool(subject.result.excuse)
                continue
            try:
                entry = export_job(subject, out, deployed)
                entries[entry.folder] = entry
            except NotExported as error:
                show_error(error)
                is_whole = False
    for note in (note for note in plan.notes if note.reaches("warning")):
        click.echo(one_line(f"{note.severity}: {note.location}: {note.message}"), err=True)
        is_whole = False
    click.echo(one_line(f"Exported {count(len(entries), 'job')} to {out}."))
    if entries:
        click.echo("Triton will use them where all of these match:")
        for name, value in _requirements(list(entries.values()), deployed):
            click.echo(f"  {name:10} {one_line(value)}")
    sys.exit(0 if is_whole else 1)


def _requirements(entries: list[CacheEntry], deployed: Path) -> Iterator[tuple[str, str]]:
    yield "folder", f"TRITON_CACHE_DIR={deployed}"
    yield from {("compiler", entry.wheel): None for entry in entries}
    spelled = (" ".join(map("=".join, entry.variables.items())) for entry in entries)
    yield from {("variables", text or "none that steers the compiler"): None for text in spelled}
    yield "source", "the same text, on the same lines"
    yield "launches", "the same chip, types, alignments, constexprs and options"
