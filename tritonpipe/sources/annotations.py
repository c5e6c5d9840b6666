"""`# tritonpipe: kernel {...}` comments, which say how to compile the function below them."""

import re
from pathlib import Path

import msgspec

from tritonpipe.config.document import Document
from tritonpipe.config.entries import entry_from
from tritonpipe.config.pipeline import Entry
from tritonpipe.config.schema import KernelKeys, KernelSection
from tritonpipe.config.validation import validate
from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location

_OPENING = re.compile(r"#\s*tritonpipe:\s*kernel\b")
_DEFINITION = re.compile(r"def\s+(\w+)")


def entries(path: Path, text: str | None = None) -> list[Entry]:
    # Python will say what is wrong with the encoding when it imports the file.
    lines = (text or path.read_text("utf-8-sig", "replace")).split("\n")
    return [_entry(str(path), lines, at) for at, line in enumerate(lines) if _OPENING.match(line)]


def _entry(file: str, lines: list[str], start: int) -> Entry:
    document = Document(_mapping_text(lines, start), file, start + 1)
    keys = msgspec.structs.asdict(validate(document, KernelKeys))
    function = next(filter(None, map(_DEFINITION.match, lines[start:])), None)
    if function is None:
        raise InputError("no function follows this comment", Location(file, start + 1))
    return entry_from(KernelSection(source=file, function=function[1], **keys), document, ())


def _mapping_text(lines: list[str], start: int) -> str:
    """The comment up to its closing brace, with blanks for its marks so that columns hold."""
    text = _OPENING.sub(lambda opening: " " * len(opening[0]), lines[start], count=1)
    for line in lines[start + 1 :]:
        if text.count("{") <= text.count("}") or not line.startswith("#"):
            break
        text += "\n " + line[1:]
    return text
