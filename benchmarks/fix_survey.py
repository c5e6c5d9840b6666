"""Counts the survey's UB overflows and scalar loops that `fix` resolves.

    python benchmarks/survey/run.py FOLDER
    python benchmarks/fix_survey.py FOLDER

It prints the table in docs/fix.md, and writes into no library.
"""

import json
from collections import Counter
from pathlib import Path

import click
from msgspec.structs import replace

from tritonpipe.backends import parse_target
from tritonpipe.config.load import load_pipeline
from tritonpipe.execution.session import Session
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.fixes.repair import Repair
from tritonpipe.graph.selection import Selection
from tritonpipe.report.terminal.fixes import render

TARGET = "Ascend910B3"
RULES = ("ub-overflow", "scalarized-loop")
OUTCOMES = ("resolved", "resolved with `--unsafe`", "fewer findings", "left")


def loader(session, path, position):
    """Loads one entry as a kernel in memory, so that edits of the library's text reach it."""

    def load(overlay):
        pipeline = load_pipeline(str(path), [TARGET], overlay)
        pipeline = replace(pipeline, kernels=(pipeline.kernels[position],))
        loaded = session.load(pipeline)[parse_target(TARGET)]
        return replace(pipeline, kernels=loaded.kernels)

    return load


def outcome(fixes, rule):
    before, after = (
        sum(finding.rule == rule for finding in report.findings)
        for report in (fixes.before, fixes.after)
    )
    if after:
        return OUTCOMES[2] if after < before else OUTCOMES[3]
    return OUTCOMES[any(change.unsafe for change in fixes.changes if rule in change.rules)]


def outcomes(session, path):
    jobs = json.loads(path.with_name("report.json").read_text("utf-8"))["jobs"]
    own = (job for job in jobs if job["target"] == TARGET)
    names = {
        job["name"] for job in own if any(finding["rule"] in RULES for finding in job["findings"])
    }
    for position in range(len(load_pipeline(str(path)).kernels)):
        load = loader(session, path, position)
        if any(kernel.name in names for kernel in load({}).kernels):
            runner = TrialRunner(session, load, Selection(targets=(TARGET,)))
            fixes = Repair(runner, unsafe=True).run(migrate=False)
            click.echo("\n".join(render(fixes, written=False)), err=True)
            found = {finding.rule for finding in fixes.before.findings}
            yield from ((rule, outcome(fixes, rule)) for rule in RULES if rule in found)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--cache-dir", type=click.Path(file_okay=False))
@click.option("--jobs", type=int)
def main(folder, cache_dir, jobs):
    with Session(cache_dir or folder / "cache", jobs) as session:
        pipelines = sorted(folder.absolute().glob("*/pipeline.yaml"))
        counts = Counter(outcome for path in pipelines for outcome in outcomes(session, path))
    rows = [[counts[rule, outcome] for outcome in OUTCOMES] for rule in RULES]
    table = [[f"`{rule}`", sum(row), *row] for rule, row in zip(RULES, rows, strict=True)]
    heading = ["kernels with", "all", *OUTCOMES]
    for row in (heading, ["---"] * len(heading), *table):
        click.echo("| " + " | ".join(map(str, row)) + " |")


if __name__ == "__main__":
    main()
