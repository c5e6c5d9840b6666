"""Captures three libraries' kernels, compiles one launch of each, and prints the manual's tables.

    python benchmarks/survey/run.py FOLDER [--large] [--target TARGET]

Each library's kernels are left in FOLDER as a pipeline, beside its JSON report.
"""

import os
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import click

from tritonpipe.config.load import build_pipeline, load_pipeline
from tritonpipe.config.pipeline import Entry
from tritonpipe.execution.session import Session
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.result import JobResult, Report
from tritonpipe.report.render import render
from tritonpipe.sources import captured

TARGETS = ["cuda:90", "Ascend910B3"]
LIBRARIES = {"liger-kernel": "liger", "fla-core": "fla", "flag-gems": "flag_gems"}
LAUNCH_RULES = (
    *("autotune-side-effect", "ignored-strides", "no-tensor-cores", "offset-overflow"),
    *("out-of-bounds", "unmasked-load", "unwritten-output", "write-race"),
)
OUTCOMES = ("compiled", "refused, at a line", "refused, at the `def`", "no answer")


def capture(session: Session, library: str, folder: Path, targets: tuple[str, ...]) -> Path:
    operators = Path(__file__).resolve().with_name(f"{LIBRARIES[library]}_operators.py")
    loads = session.load(build_pipeline(list(targets), [Entry(source=str(operators))]))
    for target, loaded in loads.items():
        for note in loaded.notes:
            click.echo(f"{library}, {target}: {note.location}: {note.message}", err=True)
    kernels = {str(target): first_launches(loaded.kernels) for target, loaded in loads.items()}
    return captured.save(kernels, folder / library)


def first_launches(kernels: tuple[Kernel, ...]) -> list[Kernel]:
    return list({kernel.location: kernel for kernel in reversed(kernels)}.values())[::-1]


def outcome(job: JobResult) -> str:
    if job.status == "ok":
        return OUTCOMES[0]
    logs = [stage.failure.log for stage in job.stages if stage.failure]
    errors = [finding for finding in job.findings if finding.severity == "error"]
    if not errors or any("tritonpipe/" in log and "Traceback" in log for log in logs):
        return OUTCOMES[3]
    at_a_line = any(finding.line != job.job.kernel.location.line for finding in errors)
    return OUTCOMES[1] if at_a_line else OUTCOMES[2]


def print_table(heading: list[str], rows: list[list[object]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        click.echo("| " + " | ".join(map(str, row)) + " |")
    click.echo()


def print_outcomes(reports: dict[str, Report], targets: tuple[str, ...]) -> None:
    rows = []
    for target in targets:
        for library, report in reports.items():
            counts = Counter(outcome(job) for job in report.jobs if str(job.target) == target)
            name = f"{library} {version(library)}"
            rows.append([target, name, counts.total(), *(counts[outcome] for outcome in OUTCOMES)])
    print_table(["target", "library", "kernels", *OUTCOMES], rows)


def print_rules(reports: dict[str, Report], targets: tuple[str, ...]) -> None:
    counts = Counter(
        (rule, str(job.target))
        for report in reports.values()
        for job in report.jobs
        for rule in {finding.rule for finding in job.findings}
    )
    rules = sorted({rule for rule, _ in counts})
    rows = [[f"`{rule}`", *(counts[rule, target] for target in targets)] for rule in rules]
    print_table(["kernels with a finding of", *targets], rows)


def print_times(reports: dict[str, Report], targets: tuple[str, ...]) -> None:
    rows = []
    for target in targets:
        jobs = (job for report in reports.values() for job in report.jobs)
        stages = [stage for job in jobs if str(job.target) == target for stage in job.stages]
        ours = sum(stage.seconds for stage in stages if stage.name in LAUNCH_RULES)
        others = sum(stage.seconds for stage in stages) - ours
        rows.append([target, f"{others:.1f} s", f"{ours:.1f} s", f"{ours / others:.1%}"])
    print_table(["target", "other stages", "launch rules", "added"], rows)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--jobs", type=int)
@click.option("--large", is_flag=True, help="Use a large model's sizes.")
@click.option("--target", "targets", multiple=True, default=TARGETS)
@click.option("--library", "libraries", multiple=True, default=list(LIBRARIES))
def main(
    folder: Path,
    jobs: int | None,
    large: bool,
    targets: tuple[str, ...],
    libraries: tuple[str, ...],
) -> None:
    os.environ["SURVEY_SIZES"] = "large" if large else "small"
    reports = {}
    with Session(folder / "cache", jobs) as session:
        pipelines = {library: capture(session, library, folder, targets) for library in libraries}
        for library, pipeline in pipelines.items():
            reports[library] = session.run(load_pipeline(str(pipeline.absolute())))
            text = render(reports[library], "json", color=False, width=100, verbose=False)
            pipeline.with_name("report.json").write_text(text, "utf-8")
    print_outcomes(reports, targets)
    print_rules(reports, targets)
    print_times(reports, targets)


if __name__ == "__main__":
    main()
