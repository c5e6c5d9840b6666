"""The rules' manual, made of their docstrings."""

import re
from collections.abc import Mapping

Pages = Mapping[str, str]
"""A rule's pages, by the chips that each is about."""

_BLOCK_OR_HEADING = re.compile(r"^```.*?^```|^(#+ )", re.MULTILINE | re.DOTALL)
_INTRODUCTION = """\
# Rules

<!-- Made from the passes' docstrings by `tritonpipe explain --all > docs/rules.md`. -->

This page says what each finding means, and what to write instead. `tritonpipe explain RULE` prints
one entry, and the [glossary](glossary.md) explains the terms. To select or ignore rules, change
their severity or silence a line, see [the pipeline file](pipeline-file.md#rules).
"""


def summary(pages: Pages) -> str:
    return next(iter(pages.values())).partition("\n")[0]


def rule_page(name: str, pages: Pages) -> str:
    if len(pages) == 1:
        return "\n\n".join([f"# {name}", *pages.values()])
    parts = (f"## On {chips}\n\n{_deeper(page)}" for chips, page in pages.items())
    return "\n\n".join([f"# {name}", *parts])


def rules_manual(docs: Mapping[str, Pages]) -> str:
    rows = [f"| [`{name}`](#{name}) | {summary(pages)} |" for name, pages in docs.items()]
    table = "\n".join(["| Rule | Finds |", "| --- | --- |", *rows])
    entries = (_deeper(rule_page(name, pages)) for name, pages in docs.items())
    return _INTRODUCTION + "\n" + "\n\n".join([table, *entries]) + "\n"


def _deeper(markdown: str) -> str:
    """Every heading one level down. A comment in a code block is no heading."""
    return _BLOCK_OR_HEADING.sub(lambda found: f"#{found[1]}" if found[1] else found[0], markdown)
