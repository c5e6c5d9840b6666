import sys
from pathlib import Path

import click

from tritonpipe.cli.options import completing
from tritonpipe.config.catalogue import (
    installed_docstring,
    installed_passes,
    pass_docstring,
    rule_names,
)
from tritonpipe.model.errors import unknown
from tritonpipe.report.manual import rule_docs, rule_page, rules_manual, summary


@click.command()
@click.argument("rule", required=False, shell_complete=completing(rule_names))
@click.option("--all", "everything", is_flag=True, help="Print the manual of every rule.")
def command(rule: str | None, everything: bool) -> None:
    """Print what a rule finds and how to fix it, or list the rules.

    RULE may also be the file of your own pass.
    """
    docs = rule_docs()
    if everything:
        click.echo(rules_manual(docs), nl=False)
    elif rule is None:
        for name, pages in docs.items():
            click.echo(f"{name:{max(map(len, docs))}}  {summary(pages)}")
    elif rule in docs:
        _show(rule_page(rule, docs[rule]))
    elif rule.endswith(".py") and Path(rule).is_file():
        _show(rule_page(rule, {"": pass_docstring(Path(rule))}))
    elif rule in (installed := installed_passes()):
        _show(rule_page(rule, {"": installed_docstring(installed[rule])}))
    else:
        raise unknown("rule", rule, [*docs, *installed])


def _show(markdown: str) -> None:
    if not sys.stdout.isatty():
        return click.echo(markdown)
    from rich.console import Console
    from rich.markdown import Markdown

    return Console().print(Markdown(markdown))
