import shutil
import sys

import click

from tritonpipe.backends import BACKENDS, distributions, parse_target
from tritonpipe.cli.options import cache_dir_option
from tritonpipe.execution.session import Session
from tritonpipe.toolchains.environment import toolchain_folder
from tritonpipe.toolchains.find import Choice, available, find, in_this_interpreter
from tritonpipe.toolchains.toolchain import Toolchain


@click.command()
@click.option("--install", is_flag=True, help="Install the toolchains that are missing.")
@click.option("--toolchain", "named", metavar="SPEC", multiple=True, help="Use this one.")
@cache_dir_option
def command(install: bool, named: tuple[str, ...], cache_dir: str | None) -> None:
    """Show the toolchains, or install them ahead of time."""
    choices = [Choice(spec, distributions()) for spec in named]
    click.echo(f"Python {sys.version.split()[0]} at {sys.executable}")
    with Session(cache_dir) as session:
        for wanted in distributions():
            click.secho(f"\n{wanted.purpose}", bold=True)
            chosen = install or any(wanted in choice.distributions for choice in choices)
            found = find(wanted, choices) if chosen else list(filter(None, [available(wanted)]))
            for toolchain in found:
                _show(toolchain, session)
            if not found:
                click.echo(
                    f"  {wanted.requirement} is installed on first use, or now with --install"
                )
            if not chosen and (own := in_this_interpreter(wanted)) and own not in found:
                click.echo(f"  this interpreter's {own} is too old, and is left alone")
        for backend in BACKENDS.values():
            for program in backend.optional_programs:
                click.secho(f"\n{program.purpose}", bold=True)
                absent = f"{program.name} was not found, so {program.if_missing}"
                click.echo(f"  {shutil.which(program.name) or absent}")
        click.echo(f"\nToolchains: {toolchain_folder()}\nCache:      {session.store.folder.parent}")


def _show(toolchain: Toolchain, session: Session) -> None:
    click.echo(f"  {toolchain} ({toolchain.origin})\n  {toolchain.folder}")
    users = [user for user in BACKENDS.values() if user.distributions[0].name == toolchain.name]
    for backend in users[:1]:
        target, is_own = parse_target(backend.example), toolchain.origin == "this interpreter"
        if is_own and (complaint := session.probes.complaint(toolchain, target, {})):
            click.echo(f"  it fails a first probe, so the pinned one is used: {complaint}")
        else:
            # Raises, with the toolchain's own words, if it does not start.
            session.probes.resolve_options(toolchain, target, {}, [{}])
