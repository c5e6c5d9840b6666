"""`# tritonpipe: ignore[rule]` comments."""

import ast
import re
import warnings
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from tritonpipe.model.finding import Finding

_COMMENT = re.compile(r"(?:#|//)\s*tritonpipe:\s*ignore\b\s*(?:\[([^\]]*)\])?")
_EVERY_RULE = "*"


class Silencer:
    """A comment covers the statement that it is in or, on a line of its own, the next one."""

    def __init__(self, overlay: dict[str, str]) -> None:
        self._rules_by_line = cache(lambda file: _rules_by_line(file, overlay.get(file)))

    def covers(self, finding: Finding) -> bool:
        rules = self._rules_by_line(finding.file).get(finding.line, ())
        return finding.rule in rules or _EVERY_RULE in rules


def _rules_by_line(file: str, text: str | None) -> dict[int, set[str]]:
    try:
        text = text or Path(file).read_text("utf-8-sig", "replace")
    except OSError:
        return {}
    rules: dict[int, set[str]] = defaultdict(set)
    if not _COMMENT.search(text):
        return rules
    statements = _statements(text)
    pending: set[str] = set()
    for number, line in enumerate(text.split("\n"), 1):
        if comment := _COMMENT.search(line):
            pending.update(re.findall(r"[\w*-]+", comment[1] or _EVERY_RULE))
        if pending and line.strip() and not line.lstrip().startswith(("#", "//")):
            for covered in statements.get(number, [number]):
                rules[covered] |= pending
            pending = set()
    return rules


def _statements(text: str) -> dict[int, range]:
    """For each line, the lines of its statement: of a `def` or a loop, those before its body."""
    spans = {}
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.stmt) and not _holds_source(node):
                first = min(
                    header.lineno for header in [node, *getattr(node, "decorator_list", ())]
                )
                body = getattr(node, "body", None)
                lines = range(first, body[0].lineno if body else (node.end_lineno or first) + 1)
                spans.update(dict.fromkeys(lines, lines))
    return spans


def _holds_source(node: ast.stmt) -> bool:
    """Inductor writes a whole kernel inside one statement's string."""
    parts = () if hasattr(node, "body") else ast.walk(node)
    return any(isinstance(part, ast.Constant) and "\n" in str(part.value) for part in parts)
