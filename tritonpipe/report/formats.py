"""The forms that a report can take."""

from importlib import import_module

from tritonpipe.model.errors import unknown
from tritonpipe.model.result import Report

FORMATS = ("text", "json", "sarif", "junit", "github", "html")
"""Each is a module, imported on demand so that printing text does not pay for jinja2."""


def render(
    report: Report, format: str, *, color: bool = False, width: int = 100, verbose: bool = False
) -> str:
    """The whole document, ending in a newline. Only `text` has a use for the options."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if format == "text":
        from tritonpipe.report import text

        return text.render(report, color=color, width=width, verbose=verbose)
    document: str = import_module(f"tritonpipe.report.{format}").render(report)
    return document
