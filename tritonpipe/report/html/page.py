"""One self-contained page. Its script, in `assets/`, draws the data that `data.py` gathers."""

from importlib.resources import files

import click
import jinja2
import msgspec
from markdown_it import MarkdownIt

from tritonpipe.model.result import Report
from tritonpipe.report.html.data import page_data
from tritonpipe.report.manual import rule_docs, rule_page
from tritonpipe.report.problems import group_problems
from tritonpipe.report.terminal.text import verdict

_SCRIPTS = """dom format address table data filter finding figures tests changes stages sweep
    overview source listing memory job main"""
_STYLES = "theme tables views charts"


def render(report: Report) -> str:
    problems = group_problems(report)
    rules = {problem.finding.rule for problem in problems}
    markdown = MarkdownIt("js-default")
    environment = jinja2.Environment(autoescape=True, keep_trailing_newline=True)
    return environment.from_string(_asset("page.html")).render(
        verdict=click.unstyle(verdict(report, problems)),
        manuals={
            rule: markdown.render(rule_page(rule, pages))
            for rule, pages in rule_docs().items()
            if rule in rules
        },
        # With no "<" in it, nothing that a user wrote can end the element that holds it.
        data=msgspec.json.encode(page_data(report, problems)).decode().replace("<", "\\u003c"),
        style="\n".join(_asset(f"{name}.css") for name in _STYLES.split()),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split()),
    )


def _asset(name: str) -> str:
    return (files("tritonpipe.report.html") / "assets" / name).read_text("utf-8")
