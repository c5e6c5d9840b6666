"""Bad input, shown with the line that it is on."""

import linecache

import click

from tritonpipe.model.errors import TritonpipeError
from tritonpipe.report.humanize import printable, without_ci_commands

_MAX_QUOTED_LENGTH = 200


def describe_error(error: TritonpipeError) -> str:
    place = error.location
    message = f"{place}: {error.message}" if place else error.message
    lines = [click.style("error: ", fg="red", bold=True) + printable(message)]
    if place and place.line:
        linecache.checkcache(place.file)
        source = linecache.getline(place.file, place.line).rstrip().replace("\t", " ")
        if 0 < len(source) <= _MAX_QUOTED_LENGTH and source.isprintable():
            lines.append(f"{place.line:>5} | {source}")
            if place.column and source[: place.column].isascii():
                lines.append(f"      | {'^':>{place.column}}")
    if error.hint:
        lines.append(click.style("      = help: ", bold=True) + printable(error.hint))
    return without_ci_commands("\n".join(lines))
