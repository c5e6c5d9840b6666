import shutil
import sys

import click

from tritonpipe.cli.options import cache_dir_option
from tritonpipe.execution.session import Session
from tritonpipe.model.target import Target
from tritonpipe.toolchains.environment import toolchain_folder
from tritonpipe.toolchains.find import PINNED, Choice, available, find, in_this_interpreter
from tritonpipe.toolchains.toolchain import Toolchain, ToolchainKind

_PURPOSES: dict[ToolchainKind, str] = {
    "triton": "NVIDIA and AMD",
    "triton-ascend": "Ascend, as far as ttadapter",
    "ascendnpu-ir": "Ascend, from ttadapter to HIVM",
}
_SAMPLE_TARGETS = {"triton": "cuda:90", "triton-ascend": "Ascend910B3"}


@click.command()
@click.option("--install", is_flag=True, help="Install the toolchains that are missing.")
@click.option("--toolchain", "named", metavar="SPEC", multiple=True, help="Use this one.")
@cache_dir_option
def command(install: bool, named: tuple[str, ...], cache_dir: str | None) -> None:
    """Show the toolchains, or install them ahead of time."""
    choices = [Choice(spec) for spec in named]
    click.echo(f"Python {sys.version.split()[0]} at {sys.executable}")
    with Session(cache_dir) as session:
        for kind, purpose in _PURPOSES.items():
            click.secho(f"\n{purpose}", bold=True)
            chosen = install or any(kind in choice.kinds for choice in choices)
            found = find(kind, choices) if chosen else list(filter(None, [available(kind)]))
            for toolchain in found:
                _show(toolchain, session)
            if not found:
                click.echo(f"  {PINNED[kind]} is installed on first use, or now with --install")
            if not chosen and (own := in_this_interpreter().get(kind)) and own not in found:
                click.echo(f"  this interpreter's {own} is too old, and is left alone")
        click.secho("\nAscend, from HIVM to a binary", bold=True)
        absent = "hivmc was not found, so npubin is skipped. It comes only with CANN."
        click.echo(f"  {shutil.which('hivmc') or absent}")
        click.echo(f"\nToolchains: {toolchain_folder()}\nCache:      {session.store.folder.parent}")


def _show(toolchain: Toolchain, session: Session) -> None:
    click.echo(f"  {toolchain} ({toolchain.origin})\n  {toolchain.folder}")
    if sample := _SAMPLE_TARGETS.get(toolchain.kind):
        # Raises, with the toolchain's own words, if it does not start.
        session.probes.resolve_options(toolchain, Target.parse(sample), {}, [{}])
