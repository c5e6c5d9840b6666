"""The `tritonpipe` command. Each subcommand is the `command` of the file that has its name."""

import atexit
import errno
import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from tritonpipe.model.errors import TritonpipeError, suggest

BAD_INPUT = 2
# The files here that hold what commands share.
_NOT_COMMANDS = {"__init__", "inspect_options", "options", "reporting"}


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - _NOT_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        if cmd_name not in names:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"unknown command '{cmd_name}': {suggest(cmd_name, names)}")
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # Python has None for a stream that was closed, as by `2>&-`.
        sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
        sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
        try:
            return super().invoke(ctx)
        except TritonpipeError as error:
            show_error(error)
            sys.exit(BAD_INPUT)
        except UnicodeEncodeError as error:
            message = f"{error.object[:200]!a} is not text in the encoding of this locale"
            show_error(TritonpipeError(message, hint="use a UTF-8 locale, and names in UTF-8"))
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("\ninterrupted: the stages that finished are cached", err=True)
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            # Or Python would complain again as it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(128 + signal.SIGPIPE)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            where = error.filename or "the output"
            show_error(TritonpipeError(f"cannot write {where}: {error.strerror}"))
            sys.exit(BAD_INPUT)


def show_error(error: TritonpipeError) -> None:
    from tritonpipe.report.terminal.errors import describe_error

    click.echo(describe_error(error), err=True, color=wants_color(sys.stderr))


def wants_color(stream: Any) -> bool:
    return not os.environ.get("NO_COLOR") and bool(os.environ.get("FORCE_COLOR") or stream.isatty())


@click.group("tritonpipe", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tritonpipe")
def main() -> None:
    """Take Triton kernels through the real NVIDIA, AMD and Ascend compilers, with no device."""


def program() -> None:
    """`main` in a process of its own. A run makes many objects, and none is worth freeing."""
    gc.set_threshold(200_000)
    status = None

    @atexit.register  # Being the first, it runs after all other clean-up.
    def leave() -> None:
        if isinstance(status, int):
            with suppress(OSError):  # It has been reported.
                sys.stdout.flush()
            os._exit(status)

    try:
        main(prog_name="tritonpipe")
    except SystemExit as ending:
        status = ending.code
        raise
