"""Renders a report in the format that the user names."""

from importlib import import_module

from tritonpipe.model.errors import unknown
from tritonpipe.model.finding import Severity
from tritonpipe.model.result import Report

_MODULES = {
    "text": "terminal.text",
    "json": "formats.json",
    "sarif": "formats.sarif",
    "junit": "formats.junit",
    "github": "formats.github",
    "html": "html.page",
}
"""Each is imported on demand, so that printing text does not pay for jinja2."""

FORMATS = tuple(_MODULES)


def render(
    report: Report,
    format: str,
    *,
    color: bool = False,
    width: int = 100,
    verbose: bool = False,
    fail_on: Severity | None = "error",
    fold: bool = True,
) -> str:
    """The whole document, ending in a newline. JUnit takes `fail_on`, and text takes them all."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    options = {"text": (color, width, verbose, fail_on, fold), "junit": (fail_on,)}.get(format, ())
    document: str = import_module(f"tritonpipe.report.{_MODULES[format]}").render(report, *options)
    return document
