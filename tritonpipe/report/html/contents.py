"""The IR and source that the page carries, each stored once and compressed."""

import zlib
from base64 import b64encode
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype

from tritonpipe.backends import syntax_of
from tritonpipe.backends.contract import Syntax
from tritonpipe.model.digest import digest_bytes
from tritonpipe.model.location import Location, display_path
from tritonpipe.model.result import JobResult, StageResult
from tritonpipe.report.formats.json import place_fields
from tritonpipe.report.humanize import printable
from tritonpipe.report.line_map import source_lines
from tritonpipe.report.spans import Sources

MOST_IR_BYTES = 64 << 20
"""Before compression. Past it, the page names an artifact's file and does not carry it."""

_TOKEN_CLASSES = {
    Comment: "comment",
    Keyword: "keyword",
    Operator.Word: "keyword",
    String: "string",
    Number: "number",
    Name.Function: "operation",
    Name.Decorator: "operation",
}


class Contents:
    def __init__(self, sources: Sources) -> None:
        self.listings: dict[str, str] = {}
        """IR and memory maps by digest, packed."""
        self.excerpts: list[dict[str, Any]] = []
        """The user's functions, as tokens. The rest of their files stays out of the page."""
        self._sources = sources
        self._room = MOST_IR_BYTES
        self._keys: dict[str, str | None] = {}
        self._places: dict[str | None, set[Location]] = {}
        self._excerpt_numbers: dict[tuple[str, range], int] = {}

    def add_stage(self, stage: StageResult) -> dict[str, str | None]:
        """Stores what the stage published, and returns the keys by which the page finds it."""
        entry = {}
        if stage.artifact and (syntax := syntax_of(stage.kind)):
            entry["listing"] = self._add(stage.artifact, syntax)
            if not entry["listing"]:
                entry["leftOut"] = stage.artifact
        if path := stage.files.get("memory"):
            entry["memory"] = self._add(path, None)
        return entry

    def excerpts_for(self, job: JobResult, places: Iterable[Location]) -> list[int]:
        """The excerpts that hold these places, and those that the job's stored IR came from."""
        keys = (self._keys.get(path) for stage in job.stages for path in stage.files.values())
        origins = set().union(*(self._places.get(key, ()) for key in keys))
        # IR from elsewhere may name any file on this machine.
        in_python = sorted(origin for origin in origins if origin.file.endswith(".py"))
        numbers = (self._excerpt(place) for place in (*places, *in_python))
        return [number for number in dict.fromkeys(numbers) if number is not None]

    def _add(self, path: str, syntax: Syntax | None) -> str | None:
        """With no syntax, the file is a memory plan."""
        if path not in self._keys:
            self._keys[path] = self._store(Path(path).read_bytes(), syntax)
        return self._keys[path]

    def _store(self, content: bytes, syntax: Syntax | None) -> str | None:
        key = digest_bytes(content)[:16]
        if key in self.listings:
            return key
        if syntax is None:
            value, places = _memory_map(content)
        elif len(content) <= self._room:
            self._room -= len(content)
            value, places = _listing(content.decode(errors="replace"), syntax)
        else:
            return None
        self.listings[key] = b64encode(zlib.compress(msgspec.json.encode(value))).decode()
        self._places[key] = places
        return key

    def _excerpt(self, place: Location) -> int | None:
        source = self._sources.file(place.file)
        if not (block := source.block(place.line)):
            return None
        if (place.file, block) not in self._excerpt_numbers:
            self._excerpt_numbers[place.file, block] = len(self.excerpts)
            text = "\n".join(source.lines[block.start - 1 : block.stop - 1])
            lines = _tokens(text) if source.is_python else [[("", printable(text))]]
            self.excerpts.append(
                {"file": display_path(place.file), "start": block.start, "lines": lines}
            )
        return self._excerpt_numbers[place.file, block]


def _listing(text: str, syntax: Syntax) -> tuple[dict[str, Any], set[Location]]:
    lines = [origin and Location(origin.file, origin.line) for origin in source_lines(text, syntax)]
    places = list(dict.fromkeys(filter(None, lines)))
    numbers = {place: number for number, place in enumerate(places)}
    return {
        "text": text,
        "places": list(map(place_fields, places)),
        "origins": [numbers[place] if place else -1 for place in lines],
    }, set(places)


def _memory_map(content: bytes) -> tuple[dict[str, Any], set[Location]]:
    memory = msgspec.json.decode(content)
    buffers = [
        buffer for space in memory["spaces"] for buffer in space["buffers"] if buffer["file"]
    ]
    places = {Location(buffer["file"], buffer["line"]) for buffer in buffers}
    for buffer in buffers:
        buffer["file"] = display_path(buffer["file"])
    return memory, places


def _tokens(code: str) -> list[list[tuple[str, str]]]:
    """Each line as pairs of a CSS class and text."""
    rows: list[list[tuple[str, str]]] = [[]]
    for _, token, text in PythonLexer().get_tokens_unprocessed(printable(code)):
        names = (name for kind, name in _TOKEN_CLASSES.items() if is_token_subtype(token, kind))
        name = next(names, "")
        first, *rest = text.split("\n")
        rows[-1].append((name, first))
        rows += ([(name, piece)] for piece in rest)
    return rows
