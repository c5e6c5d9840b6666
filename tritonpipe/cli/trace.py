import json
import sys

import click

from tritonpipe.backends.triton import MLIR
from tritonpipe.cli.inspect_options import echo_diff, explain_failure, subject_options
from tritonpipe.cli.options import Inputs, Machine, TakesScriptArguments
from tritonpipe.workbench.debug_info import without_locations
from tritonpipe.workbench.show import safe_for_logs
from tritonpipe.workbench.subjects import compiled
from tritonpipe.workbench.trace import Step, named_steps, rows, table, traces

_FORMAT_VERSION = 1


@click.command(cls=TakesScriptArguments)
@click.option("-s", "--stage", help="Only this stage.")
@click.option("--changed", is_flag=True, help="List only the passes that changed the IR.")
@click.option("--diff", metavar="PASS", help="Show what this pass did: cse, or cse#2.")
@click.option("--after", metavar="PASS", help="Print the IR after this pass.")
@click.option("--format", type=click.Choice(["text", "json"]), default="text", help="Of the list.")
@subject_options
def command(
    paths: tuple[str, ...],
    stage: str | None,
    changed: bool,
    diff: str | None,
    after: str | None,
    format: str,
    inputs: Inputs,
    numbers: tuple[int, ...],
    machine: Machine,
) -> None:
    """List the passes that a stage runs, with time, size and whether each changed the IR."""
    with machine.session() as session:
        subjects = compiled(session, inputs.plan(session, paths), stage, numbers)
        found = [trace for subject in subjects for trace in traces(subject, stage)]
    if (name := diff or after) and found:
        for trace, step in named_steps(found, name):
            click.echo(f"// {step.label}, in {trace.stage} of {trace.job}")
            _print_step(step, as_diff=bool(diff))
    elif format == "json":
        listed = [
            {"job": trace.job, "stage": trace.stage, "passes": list(rows(trace))} for trace in found
        ]
        click.echo(json.dumps({"version": _FORMAT_VERSION, "traces": listed}, indent=2))
    else:
        click.echo("\n\n".join("\n".join(table(trace, changed)) for trace in found))
    failures = sum(map(explain_failure, subjects))
    sys.exit(1 if failures else 0)


def _print_step(step: Step, as_diff: bool) -> None:
    if step.after is None:
        click.echo("// it failed")
    elif not as_diff:
        click.echo(safe_for_logs(without_locations(step.after, MLIR), MLIR), nl=False)
    elif step.diff:
        echo_diff(step.diff)
    else:
        click.echo("// it changed only names or locations" if step.changed else "// no change")
