"""Runs Triton's tutorials as they are, and prints the manual's table.

    python benchmarks/survey/tutorials.py FILE... [--target TARGET]

Every launch is captured. The first of each kernel goes through the built-in pipeline. A cell
has the number of jobs, and how many of the kernels compiled.
"""

from pathlib import Path

import click
from msgspec.structs import replace
from run import first_launches, print_table

import tritonpipe


def cell(
    session: tritonpipe.Session, path: Path, target: str, toolchains: list[str], seconds: float
) -> str:
    pipeline = tritonpipe.pipeline([path], target, toolchains=toolchains)
    limits = replace(pipeline.limits, seconds=seconds)
    (loaded,) = session.load(replace(pipeline, limits=limits)).values()
    findings = list(loaded.notes)
    text = "none"
    if kernels := first_launches(loaded.kernels):
        jobs = session.run(replace(pipeline, kernels=tuple(kernels))).jobs
        findings += (finding for job in jobs for finding in job.findings)
        compiled = sum(not any(stage.failure for stage in job.stages) for job in jobs)
        text = f"{len(loaded.kernels)}, {compiled}/{len(jobs)}"
    click.echo(f"{path.name}, {target}: {text}", err=True)
    for finding in findings:
        if finding.severity != "note":
            where = f"{finding.location}: {finding.severity}[{finding.rule}]"
            click.echo(f"  {where}: {finding.message}", err=True)
    return text


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--jobs", type=int)
@click.option("--timeout", default=300.0, help="Seconds for one tutorial.")
@click.option("--toolchain", "toolchains", multiple=True)
@click.option("--target", "targets", multiple=True, default=["cuda:90", "cuda:100"])
def main(
    files: tuple[Path, ...],
    jobs: int | None,
    timeout: float,
    toolchains: list[str],
    targets: tuple[str, ...],
) -> None:
    with tritonpipe.Session(jobs=jobs) as session:
        rows: list[list[object]] = [
            [path.stem, *(cell(session, path, target, toolchains, timeout) for target in targets)]
            for path in files
        ]
    print_table(["tutorial", *targets], rows)


if __name__ == "__main__":
    main()
