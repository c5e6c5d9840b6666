"""Figures and users' text, as people read them."""

import re
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import combining, east_asian_width

from tritonpipe.model.bundle import Value

# Characters that control a terminal, reorder text or break XML. Callers handle tabs and newlines.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# GitHub obeys `::name::` at the start of a line. It, Azure and TeamCity obey `##name[` anywhere.
_CI_COMMAND = re.compile(r"(?<![^\r\n])(?:[^\S\n]|\x1b\[[\d;]*m)*:(?=:)|##(?=\w*\[)")
# MLIR follows an error with the operation in generic form, which can be the whole module.
_OPERATION_DUMP = re.compile(
    r'^.*: note: see current operation:.*(?:\n(?:[ }^]|"\w+\.|%\w).*)*', re.MULTILINE
)


def without_ci_commands(text: str) -> str:
    """Puts a space into whatever a CI service would obey if it stood in its log."""
    return _CI_COMMAND.sub(r"\g<0> ", text)


def printable(text: str) -> str:
    """Replaces each control character with U+FFFD, which keeps the text's length."""
    return _UNPRINTABLE.sub("\ufffd", text)


@lru_cache(4096)  # Thousands of jobs have the same few names and values.
def one_line(text: str) -> str:
    return without_ci_commands(printable(text.replace("\n", " ").replace("\t", " ")))


def cell_width(text: str) -> int:
    """How many columns of a terminal the text fills."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text if not combining(char))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(items: Sequence[str], limit: int, separator: str = ", ") -> str:
    """The first few, and how many more there are."""
    rest = len(items) - limit
    return separator.join(items[:limit]) + (f" and {rest:,} more" if rest > 0 else "")


def format_value(value: Value) -> str:
    """A config's value, with no spaces added."""
    if isinstance(value, int):
        return str(value)
    if isinstance(value, list | tuple):
        return f"({','.join(map(format_value, value))})"
    if isinstance(value, dict) and "layout" in value:
        return one_line(str(value["layout"])).replace(" ", "")
    return one_line(str(value))


def trim_log(log: str, most_lines: int = 12) -> list[str]:
    """The start and end of a log, where compilers put the error and the verdict, with no IR."""
    log = _OPERATION_DUMP.sub("", printable(log))
    lines = [line.rstrip() for line in log.splitlines() if line.strip()]
    lines = [line if len(line) <= 400 else f"{line[:400]}..." for line in dict.fromkeys(lines)]
    if len(lines) <= most_lines:
        return lines
    head, tail = lines[: most_lines - 4], lines[-3:]
    return [*head, f"... {len(lines) - len(head) - len(tail)} more lines ...", *tail]


def wrap(text: str, width: int) -> list[str]:
    """Breaks prose into lines. Code, which is indented or in backquotes, stays whole."""
    wrapper = textwrap.TextWrapper(max(width, 40), break_long_words=False, break_on_hyphens=False)
    lines: list[str] = []
    for line in printable(text).splitlines():
        glued = re.sub("`[^`]*`", lambda code: code[0].replace(" ", "\0"), line)
        pieces = [line] if line.startswith(" ") else wrapper.wrap(glued)
        lines += (piece.replace("\0", " ") for piece in pieces)
    return lines
