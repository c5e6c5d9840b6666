"""The rules' manual, made of their docstrings."""

import re
from collections.abc import Mapping, Sequence

from tritonpipe.backends import BACKENDS

_BLOCK_OR_HEADING = re.compile(r"^```.*?^```|^(#+ )", re.MULTILINE | re.DOTALL)
_INTRODUCTION = """\
# Rules

<!-- Made from the passes' docstrings by `tritonpipe explain --all > docs/rules.md`. -->

`tritonpipe explain RULE` prints one of these entries. To select, ignore or regrade rules, or to
silence a line, see [the pipeline file](pipeline-file.md#rules).
"""


def summary(pages: Sequence[str]) -> str:
    return pages[0].partition("\n")[0]


def rule_page(name: str, pages: Sequence[str]) -> str:
    if len(pages) == 1:
        return f"# {name}\n\n{pages[0]}"
    # The pages come in the order of their folders' names.
    titles = {backend.family: backend.family_title for backend in BACKENDS.values()}
    headed = zip(map(titles.get, sorted(titles)), pages, strict=False)
    parts = (f"## On {family}\n\n{_deeper(page)}" for family, page in headed)
    return "\n\n".join([f"# {name}", *parts])


def rules_manual(docs: Mapping[str, Sequence[str]]) -> str:
    rows = [f"| [`{name}`](#{name}) | {summary(pages)} |" for name, pages in docs.items()]
    table = "\n".join(["| Rule | Finds |", "| --- | --- |", *rows])
    entries = (_deeper(rule_page(name, pages)) for name, pages in docs.items())
    return _INTRODUCTION + "\n" + "\n\n".join([table, *entries]) + "\n"


def _deeper(markdown: str) -> str:
    """Every heading one level down. A comment in a code block is no heading."""
    return _BLOCK_OR_HEADING.sub(lambda found: f"#{found[1]}" if found[1] else found[0], markdown)
