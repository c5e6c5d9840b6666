import sys
from pathlib import Path

import click

from tritonpipe.backends import syntax_of
from tritonpipe.backends.triton import MLIR
from tritonpipe.cli import BAD_INPUT, show_error
from tritonpipe.execution.session import Session
from tritonpipe.model.errors import InputError, TritonpipeError
from tritonpipe.model.files import read_text
from tritonpipe.report.expectations import mismatches
from tritonpipe.report.humanize import without_ci_commands
from tritonpipe.workbench.opt import SPLIT_MARKER, run_opt, write_text
from tritonpipe.workbench.opt_arguments import OptArguments, parse_arguments
from tritonpipe.workbench.opt_result import OptResult
from tritonpipe.workbench.show import safe_for_logs
from tritonpipe.workbench.toolbox import listing


class _OptCommand(click.Command):
    """click would read `-cse` as three flags."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        wants_help = {"-h", "-help", "--help"}.intersection(args)
        return super().parse_args(ctx, ["--help"] if wants_help else ["--", *args])


@click.command(cls=_OptCommand, options_metavar="")
@click.argument("words", nargs=-1, metavar="[FILE] [-PASS[=OPTIONS]]... [FLAGS]")
def command(words: tuple[str, ...]) -> None:
    """Run named passes on a module and print it, as triton-opt does.

    With no FILE, or with -, it reads standard input. Passes and flags take one dash or two.

    \b
      --list                         List the passes and their options.
      --pass-pipeline=PIPELINE       Such as 'builtin.module(cse,canonicalize)'.
      --run-reproducer               Run the pipeline that the file holds.
      --load-pass-plugin=FILE.py     Make a Python pass of yours available.
      --split-input-file             Treat the parts between // ----- apart.
      --verify-diagnostics           Check expected-error comments and the like.
      --allow-unregistered-dialect   Accept operations of unknown dialects.
      --target=llvmir|ptx|amdgcn     Lower the resulting ttgir.
      --target=CHIP                  The chip, where the IR names none.
      --toolchain=SPEC               triton==3.6.0, or an interpreter.
      --mlir-print-debuginfo         Print locations.
      --mlir-pretty-debuginfo        Print them as FILE:LINE:COLUMN.
      --mlir-print-ir-after-all      Print the module after each pass.
      --mlir-print-local-scope       Print layouts in place, with no aliases.
      --mlir-use-nameloc-as-prefix   Name values after their locations.
      --dump-pass-pipeline           Print the passes first.
      --debug                        Print the passes' debug output.
      --mlir-print-op-generic        Print the generic form.
      --mlir-pass-pipeline-crash-reproducer=FILE
      --cache-dir=DIR
      -o FILE
    """
    arguments = parse_arguments(words)
    with Session(arguments.cache_dir, jobs=2) as session:
        if arguments.list_passes:
            return click.echo("\n".join(listing(session, arguments)))
        results = list(run_opt(session, arguments, _read(arguments.file)))
    to_verify = arguments.verify and not results[0].is_judged
    status = _verify(arguments, results) if to_verify else max(map(_explain, results))
    modules = SPLIT_MARKER.join(result.text for result in results)
    if arguments.output == "-":
        syntax = syntax_of(arguments.translate_to) if arguments.translate_to else None
        click.echo(safe_for_logs(modules, syntax or MLIR), nl=False)
    elif not any(result.failure for result in results) or (to_verify and not status):
        write_text(arguments.output, modules)
    sys.exit(status)


def _read(file: str) -> str:
    if file == "-":
        return sys.stdin.buffer.read().decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return read_text(Path(file))


def _verify(arguments: OptArguments, results: list[OptResult]) -> int:
    if arguments.file == "-":
        raise InputError("-verify-diagnostics reads its expectations from a file, not a pipe")
    _say("".join(result.notices for result in results))
    said = [diagnostic for result in results for diagnostic in result.diagnostics]
    wrong = mismatches(said, [Path(arguments.file)], arguments.verify == "only-expected")
    for mismatch in wrong:
        _say(mismatch + "\n")
    # A crash is never what a test expects.
    crashes = [result for result in results if result.failure and not result.diagnostics]
    return max([1 if wrong else 0, *map(_explain, crashes)])


def _explain(result: OptResult) -> int:
    """Prints all but the module, and returns the exit status."""
    for remark in result.remarks:
        click.echo(safe_for_logs(f"// {remark.message}", MLIR))
    _say(result.notices + result.log)
    for finding in result.findings:
        _say(f"{finding.location}: {finding.severity}[{finding.rule}]: {finding.message}\n")
    if failure := result.failure:
        show_error(TritonpipeError(failure.message, failure.location, failure.help))
        says_more = "\n" in failure.log or failure.message not in failure.log
        if failure.log and says_more:
            _say(failure.log.rstrip() + "\n")
        return BAD_INPUT if result.unreadable else 1
    return int(any(finding.reaches("error") for finding in result.findings))


def _say(text: str) -> None:
    click.echo(without_ci_commands(text), err=True, nl=False)
