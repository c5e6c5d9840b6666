"""The rules' manual, made of their docstrings."""

import re
from collections.abc import Mapping, Sequence

_FAMILIES = ("On Ascend", "On NVIDIA and AMD")
"""In the order of the folders under `passes/`."""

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
    parts = (f"## {x}\n\n{_deeper(page)}" for x, page in zip(_FAMILIES, pages, strict=True))
    return "\n\n".join([f"# {name}", *parts])


def rules_manual(docs: Mapping[str, Sequence[str]]) -> str:
    rows = [f"| [`{name}`](#{name}) | {summary(pages)} |" for name, pages in docs.items()]
    table = "\n".join(["| Rule | Finds |", "| --- | --- |", *rows])
    entries = (_deeper(rule_page(name, pages)) for name, pages in docs.items())
    return _INTRODUCTION + "\n" + "\n\n".join([table, *entries]) + "\n"


def _deeper(markdown: str) -> str:
    """Every heading one level down. A comment in a code block is no heading."""
    return re.sub(r"(?ms)^```.*?^```|^(#+ )", lambda x: "#" * bool(x[1]) + x[0], markdown)
