"""What `run`, `check` and `test` do once they have a pipeline."""

import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

import click
from msgspec import Struct
from msgspec.structs import replace

from tritonpipe.cli import show_error, wants_color
from tritonpipe.cli.options import Inputs, Machine, group, names, pairs
from tritonpipe.config.budgets import budget_from
from tritonpipe.config.past_report import read_report
from tritonpipe.config.pipeline import FailOn, Pipeline
from tritonpipe.execution.judging.rule_filter import RuleFilter
from tritonpipe.execution.session import Session
from tritonpipe.graph.plan import Plan
from tritonpipe.graph.selection import Selection
from tritonpipe.model.errors import TritonpipeError
from tritonpipe.model.finding import Severity
from tritonpipe.model.location import display_path
from tritonpipe.model.result import JobResult, Report
from tritonpipe.report.humanize import first_few, one_line, printable, without_ci_commands
from tritonpipe.report.render import FORMATS, render
from tritonpipe.report.terminal.progress import Progress

_NO_REPORT = "No job had finished, so there is no report: scripts and tests run before the jobs."


class Rerun(Struct, frozen=True):
    until: tuple[str, ...] = ()
    force: tuple[str, ...] = ()
    dry_run: bool = False
    watch: bool = False


class Output(Struct, frozen=True):
    format: str
    out: Path | None
    fail_on: FailOn | None
    baseline: Path | None
    update_baseline: bool
    against: str | None
    budget: dict[str, str]
    verify_findings: bool
    all_findings: bool
    verbose: bool


def _stages(*flags: str, help: str) -> Callable[..., Callable[..., None]]:
    return click.option(*flags, metavar="STAGE", multiple=True, callback=names, help=help)


watch_option = click.option(
    "-w", "--watch", is_flag=True, help="Run again whenever a file is saved."
)
rerun_options = group(
    "rerun",
    Rerun,
    _stages("--until", help="Stop after this stage."),
    _stages("--from", "force", help="Run this stage and what follows, even if cached."),
    click.option("-n", "--dry-run", is_flag=True, help="Show what would run, and why."),
    watch_option,
)
output_options = group(
    "output",
    Output,
    click.option(
        "--format",
        type=click.Choice(FORMATS, case_sensitive=False),
        default="text",
        help="The report's form [text].",
    ),
    click.option(
        "--out", type=click.Path(file_okay=False, path_type=Path), help="Write each job's IR here."
    ),
    click.option(
        "--fail-on",
        type=click.Choice(get_args(FailOn), case_sensitive=False),
        help="Exit with 1 on a finding of this severity or higher [error].",
    ),
    click.option(
        "--baseline",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Leave out the findings in this file.",
    ),
    click.option("--update-baseline", is_flag=True, help="Write today's findings to --baseline."),
    click.option("--against", metavar="REPORT.json", help="Show what moved since this report."),
    click.option(
        "--budget",
        metavar="METRIC=LIMIT",
        multiple=True,
        callback=pairs,
        help="Such as registers=128, or registers=+10%.",
    ),
    click.option(
        "--verify-findings", is_flag=True, help="Check findings against expected-warning comments."
    ),
    click.option(
        "--all",
        "all_findings",
        is_flag=True,
        envvar="TRITONPIPE_ALL",
        help="Show every finding in full, however many.",
    ),
    click.option("-v", "--verbose", is_flag=True, help="Say why each stage ran."),
)


def run_and_report(
    paths: Sequence[str],
    read_pipeline: Callable[[], Pipeline],
    inputs: Inputs,
    rerun: Rerun,
    output: Output,
    machine: Machine,
    make_plan: Callable[[Session, Pipeline, Selection], Plan] = Session.plan,
) -> None:
    if output.update_baseline and output.baseline is None:
        raise click.UsageError("--update-baseline needs --baseline FILE")
    selection = inputs.selection(rerun.until, rerun.force)

    def planned(session: Session) -> Plan:
        try:
            return make_plan(session, _held_to(read_pipeline(), output), selection)
        except KeyboardInterrupt:
            # An empty report on standard output could be taken for a clean one.
            click.echo(_NO_REPORT, err=True)
            raise

    with machine.session() as session:
        if not rerun.watch:
            sys.exit(0 if _report(session, planned(session), rerun, output) else 1)
        from tritonpipe.execution.watching import Watcher

        watcher = Watcher(paths)
        for _ in watcher.saves():
            try:
                plan = planned(session)
                watcher.add(plan.files)
                _report(session, plan, rerun, output)
            except TritonpipeError as error:
                show_error(error)
                watcher.add([error.location.file] if error.location else [])
            click.echo("Watching for changes. Press Ctrl-C to stop.", err=True)


def _held_to(pipeline: Pipeline, output: Output) -> Pipeline:
    budgets = {
        metric: budget_from(metric, limits.split(","), None)
        for metric, limits in output.budget.items()
    }
    against = None if output.against is None else read_report(output.against)
    return replace(pipeline, budgets=pipeline.budgets | budgets, against=against)


def _report(session: Session, plan: Plan, rerun: Rerun, output: Output) -> bool:
    """Prints the report, and tells whether the run passed."""
    threshold = output.fail_on or plan.pipeline.fail_on
    fail_on = None if threshold == "never" else threshold
    if rerun.dry_run:
        _print(_rendered(session.dry_run(plan), output, fail_on))
        return True
    progress = Progress(len(plan.jobs))
    try:
        with progress:
            report = session.run(plan, on_job=progress.advance)
    except KeyboardInterrupt:
        _print(_rendered(_interrupted(plan, progress.finished, output), output, fail_on))
        raise
    report = _against_baseline(report, output)
    as_json = ""
    if output.out:
        from tritonpipe.report.artifact_tree import export

        report, as_json, displaced = export(report, output.out)
        if displaced:
            names = one_line(first_few(list(map(display_path, displaced)), 3))
            click.echo(f"note: kept your {names}; the new files have a number, as in -2", err=True)
    _print(as_json if as_json and output.format == "json" else _rendered(report, output, fail_on))
    if output.verify_findings:
        from tritonpipe.report.expectations import verify

        for mismatch in (mismatches := verify(report)):
            click.echo(without_ci_commands(printable(mismatch)), err=True)
        return not mismatches
    report.require_readable_sources()
    return report.passes(fail_on)


def _interrupted(plan: Plan, finished: Sequence[JobResult], output: Output) -> Report:
    """The jobs that finished, in the plan's order. No baseline is updated from them."""
    positions = {id(planned.job): position for position, planned in enumerate(plan.jobs)}
    report = Report(
        tuple(sorted(finished, key=lambda result: positions[id(result.job)])),
        RuleFilter(plan.pipeline).reported(plan.notes),
        tests=plan.tests,
        unfinished=len(plan.jobs) - len(finished),
    )
    return report if output.update_baseline else _against_baseline(report, output)


def _against_baseline(report: Report, output: Output) -> Report:
    if output.baseline is None:
        return report
    from tritonpipe.report import baseline

    if output.update_baseline:
        baseline.save(report, output.baseline)
    return baseline.without_known(report, output.baseline)


def _rendered(report: Report, output: Output, fail_on: Severity | None) -> str:
    color = wants_color(sys.stdout)
    width = shutil.get_terminal_size((100, 24)).columns
    return render(
        report,
        output.format,
        color=color,
        width=width,
        verbose=output.verbose,
        fail_on=fail_on,
        fold=not output.all_findings,
    )


def _print(text: str) -> None:
    try:
        # Under PYTHONUNBUFFERED, `sys.stdout` takes a write that was cut short for a whole one.
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            stream.write(text.encode("utf-8", "replace"))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TritonpipeError(f"cannot write the report: {error.strerror}") from None
