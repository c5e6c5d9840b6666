"""The rules' manual, made of the passes' docstrings and of `own_rules.py`."""

import re
from collections.abc import Mapping
from pathlib import Path

from tritonpipe.backends import BACKENDS
from tritonpipe.config.catalogue import builtin_passes, pass_docstring
from tritonpipe.model.rules import OWN_RULES
from tritonpipe.report.own_rules import PAGES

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


def rule_docs() -> dict[str, dict[str, str]]:
    """Each rule's manual pages by the chips that they are about. No pass is imported."""
    docs = {name: {"": PAGES[name].strip()} for name in OWN_RULES}
    for name, path in builtin_passes():
        docs.setdefault(name, {})[_chips_of(path)] = pass_docstring(path)
    return dict(sorted(docs.items()))


def _chips_of(path: Path) -> str:
    """The titles of the families that have this pass."""
    titles = {
        backend.family_title: None
        for backend in BACKENDS.values()
        if any(map(path.is_relative_to, backend.pass_folders))
    }
    return ", ".join(titles)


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
