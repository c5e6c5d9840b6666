"""IR as people have it, made ready for today's parsers. Every line keeps its number."""

from __future__ import annotations

import re

# Triton renamed these in 3.2 and 3.3.
_OLD_SPELLINGS = (
    (r"(?<![\w/])triton_gpu\.(?!py\b)", "ttg."),
    (r"(?<![\w/])triton_nvidia_gpu\.(?!py\b)", "ttng."),
    (r"!tt\.memdesc\b", "!ttg.memdesc"),
    (r"#ttg\.shared<\{(.*), hasLeadingOffset = false\}>", r"#ttg.swizzled_shared<{\1}>"),
)
_FILE_LOCATION = re.compile(r'"[^"\n]+":\d+:\d+')
# Deep enough for a call site between two named locations.
_LOCATION = re.compile(
    r"^#loc\d* = .*|\bloc" + r"\((?:[^()\n]|" * 4 + r"[^()\n]" + r")*\)" * 4, re.M
)
# An attribute's name follows its `#` at once, and no second word follows that.
_HASH_COMMENT = re.compile(r"(?<!\S)#(\W|$|\w+:? +(?!loc\(|to )[^\W\d])|^ +#\w+:?$")


def modernized(text: str) -> str:
    """In today's spelling. Locations that name no file go, and the parser then gives its own."""
    for old, new in _OLD_SPELLINGS:
        text = re.sub(old, new, text)
    return text if _FILE_LOCATION.search(text) else _LOCATION.sub("", text)


def hash_comment(text: str, failed_line: int) -> tuple[int, int] | None:
    """The line and column of a `#` comment at a parse error, or just before it."""
    written = [each for each in enumerate(text.split("\n")[:failed_line], 1) if each[1].strip()]
    for number, line in written[-2:]:
        code = re.sub(r'"[^"]*"|//.*', lambda match: "_" * len(match[0]), line)
        if comment := _HASH_COMMENT.search(code):
            return number, comment.start() + 1
    return None


def quoted(name: str) -> str:
    """As MLIR prints a string: bytes other than plain ASCII in hexadecimal."""
    raw = name.encode("utf-8", "surrogateescape")
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%02X" % byte[0][0], raw).decode() + '"'
