"""Counts the overflows and grid errors of Liger's operators that `fix` mends safely.

    pip install --no-deps liger-kernel==0.8.7
    python benchmarks/fix_liger.py benchmarks/liger/core.py --save FOLDER

It starts from an empty cache, prints a row of the table in docs/fix.md, and writes into no
library. `--save` keeps the rewritten files, for `gpu_rewrites.py`.
"""

import tempfile
import time
from pathlib import Path

import click
import psutil

from tritonpipe.cli.options import Inputs
from tritonpipe.execution.session import Session
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.fixes.repair import Repair
from tritonpipe.fixes.rewrites.pruning import LIMITS
from tritonpipe.report.terminal.fixes import render

TARGET = "Ascend910B3"


def failing(report):
    return sum(
        any(finding.rule in LIMITS and finding.reaches("error") for finding in result.findings)
        for result in report.jobs
    )


def cpu_seconds():
    """Of this process and its workers, which must still be running."""
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (own, *own.children(recursive=True)))


@click.command(help=__doc__)
@click.argument("script", type=click.Path(exists=True, dir_okay=False))
@click.option("--save", type=click.Path(file_okay=False, path_type=Path))
@click.option("--cache-dir", type=click.Path(file_okay=False))
@click.option("--jobs", type=int, default=2)
def main(script, save, cache_dir, jobs):
    inputs, start = Inputs(target=(TARGET,), ignore=("remapped-libdevice",)), time.monotonic()
    with (
        tempfile.TemporaryDirectory() as empty,
        Session(cache_dir=cache_dir or empty, jobs=jobs) as session,
    ):
        runner = TrialRunner(
            session, lambda overlay: inputs.pipeline([script], overlay), inputs.selection()
        )
        fixes = Repair(runner, unsafe=False).run(migrate=False)
        seconds = f"{time.monotonic() - start:.0f} | {cpu_seconds():.0f}"
        click.echo("\n".join(render(fixes, written=False)), err=True)
    if save:
        save.mkdir(parents=True, exist_ok=True)
        for path, text in fixes._workspace.overlay.items():
            (save / Path(path).name).write_text(text, "utf-8")
    before, after = failing(fixes.before), failing(fixes.after)
    click.echo("| script | failing jobs | mended | seconds | CPU seconds |\n" + "| --- " * 5 + "|")
    click.echo(f"| `{Path(script).name}` | {before} | {before - after} | {seconds} |")


if __name__ == "__main__":
    main()
