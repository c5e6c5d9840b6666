import re
from math import inf
from pathlib import Path

import click

from tritonpipe.cli.options import cache_dir_option
from tritonpipe.model.errors import InputError, TritonpipeError
from tritonpipe.model.sizes import size
from tritonpipe.report.humanize import count
from tritonpipe.store import upkeep
from tritonpipe.store.leases import oldest_lease
from tritonpipe.store.store import Store
from tritonpipe.toolchains.environment import default_cache_folder

_BYTES = {"": 1, "b": 1} | {
    prefix + ending: 1024**power
    for power, prefix in enumerate("kmgt", 1)
    for ending in ("", "b", "ib")
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


@click.command()
@click.argument("action", type=click.Choice(["show", "prune", "clear"]), default="show")
@click.option("--max-size", metavar="SIZE", help="Prune to this size, such as 500M or 2G.")
@click.option("--max-age", metavar="AGE", help="Prune what is unused for this long, such as 30d.")
@cache_dir_option
def command(action: str, max_size: str | None, max_age: str | None, cache_dir: str | None) -> None:
    """Show, prune or clear the cache. Toolchains stay."""
    if (action == "prune") != bool(max_size or max_age):
        raise click.UsageError("`prune`, and only `prune`, takes --max-size or --max-age")
    store = Store(Path(cache_dir or default_cache_folder()))
    before = upkeep.usage(store)
    try:
        if action == "clear":
            upkeep.clear(store)
        elif action == "prune":
            upkeep.prune(store, _amount(max_size, _BYTES, "2G"), _amount(max_age, _SECONDS, "30d"))
    except OSError as error:
        raise TritonpipeError(f"cannot remove {error.filename}: {error.strerror}") from None
    now = before if action == "show" else upkeep.usage(store)
    if action != "show":
        removed = count(max(before.results - now.results, 0), "result")
        click.echo(f"Removed {removed}, {size(max(before.bytes - now.bytes, 0))}.")
        if oldest_lease(store) < inf:
            click.echo("A run is using this cache, and what it has used was kept.")
    click.echo(f"{store.folder.parent}: {count(now.results, 'result')}, {size(now.bytes)}")


def _amount(text: str | None, units: dict[str, int], example: str) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*) ?([a-z]*)", text.lower())
    if match is None or match[2] not in units:
        raise InputError(
            f"cannot read '{text}'", hint=f"write a number and a unit, as in {example}"
        )
    return int(float(match[1]) * units[match[2]])
