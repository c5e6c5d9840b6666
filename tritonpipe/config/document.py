"""YAML as plain data, with the place of every key and item."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import yaml

from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location

KeyPath = tuple[str | int, ...]

MAX_DEPTH = 40
MAX_VALUES = 1_000_000
"""With every alias expanded."""

_MERGE = "tag:yaml.org,2002:merge"
_TYPED_SCALARS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null")}
_POINTER = re.compile(r"""(?<!["'\w])\*k?(?:[a-z]{1,6}\d+\w*|half|float|double)(?::\w+)*""")
# A no-break space, or a full-width space, comma or colon, outside a comment.
_LOOK_ALIKE = re.compile("[^#]*?([\u00a0\u3000\uff0c\uff1a])")


class _Loader(yaml.CSafeLoader):
    """Also reads `1e-5` and `None` as Python programmers mean them."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("None$"), ["N"])


class Document:
    """One YAML document. `first_line` is where its text starts in `file`."""

    def __init__(self, text: str, file: str, first_line: int = 1) -> None:
        self.file = file
        self._first_line = first_line
        self._marks: dict[KeyPath, Any] = {}
        self._lines = text.split("\n")
        try:
            self._check_size(text)
            self._loader = _Loader(text)
            root = self._loader.get_single_node()
            self.value: Any = None if root is None else self._read(root, ())
        except yaml.MarkedYAMLError as error:
            raise self._explain(error) from None
        except yaml.reader.ReaderError as error:
            line = first_line + text.encode()[: error.position].count(b"\n")
            raise InputError(f"bad character: {error.reason}", Location(file, line)) from None

    def place(self, *path: str | int) -> Location:
        """Where a key or item is, or else the nearest thing around it."""
        while path and path not in self._marks:
            path = path[:-1]
        mark = self._marks.get(path)
        return self._at(mark) if mark else Location(self.file, self._first_line)

    def places_under(self, *path: str | int) -> dict[str, Location]:
        """The places of a mapping's keys and of theirs, by names such as `signature.x`."""
        value: Any = self.value
        for step in path:
            value = value[step]
        if not isinstance(value, dict):
            return {}
        places = {}
        for key, inner in value.items():
            places[key] = self.place(*path, key)
            for member in _steps_into(inner):
                places[f"{key}.{member}"] = self.place(*path, key, member)
        return places

    def _at(self, mark: Any) -> Location:
        return Location(self.file, self._first_line + mark.line, mark.column + 1)

    def _check_size(self, text: str) -> None:
        """Counts before building: the C composer recurses without limit, and aliases multiply."""
        count = 0
        sizes: dict[str | None, int] = {}
        open_collections: list[tuple[str | None, int]] = []
        for event in yaml.parse(text, _Loader):
            if isinstance(event, yaml.CollectionStartEvent):
                open_collections.append((event.anchor, count))
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, start = open_collections.pop()
                sizes[anchor] = count - start
            elif isinstance(event, yaml.AliasEvent):
                if any(anchor == event.anchor for anchor, _ in open_collections):
                    raise InputError("this alias refers to itself", self._at(event.start_mark))
                count += sizes.get(event.anchor, 0)
            count += 1
            if len(open_collections) > MAX_DEPTH:
                raise self._too_deep(event.start_mark)
            if count > MAX_VALUES:
                message = f"more than {MAX_VALUES:,} values, with aliases expanded"
                raise InputError(message, self._at(event.start_mark))

    def _too_deep(self, mark: Any) -> InputError:
        return InputError(f"nested more than {MAX_DEPTH} deep", self._at(mark))

    def _read(self, node: yaml.Node, path: KeyPath) -> Any:
        self._marks.setdefault(path, node.start_mark)
        if len(path) > MAX_DEPTH:
            raise self._too_deep(node.start_mark)
        if isinstance(node, yaml.SequenceNode):
            return [self._read(item, (*path, at)) for at, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for name, (key, value) in self._members(node, len(path)).items():
                self._marks[(*path, name)] = key.start_mark
                mapping[name] = self._read(value, (*path, name))
            return mapping
        return self._scalar(node)

    def _scalar(self, node: yaml.Node) -> Any:
        if node.tag not in _TYPED_SCALARS:
            return node.value
        try:
            value = self._loader.construct_object(node)
            if not isinstance(value, int) or -(2**63) <= value < 2**64:
                return value
        except (KeyError, IndexError, ValueError):
            pass
        message = f"'{node.value[:40]}' is not a 64-bit {node.tag.rpartition(':')[2]}"
        raise InputError(message, self._at(node.start_mark))

    def _members(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's keys and values, with those that `<<` merges in."""
        if not isinstance(node, yaml.MappingNode):
            raise InputError("`<<` takes a mapping or a list of them", self._at(node.start_mark))
        if depth > MAX_DEPTH:
            raise self._too_deep(node.start_mark)
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if key.tag == _MERGE:
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self._members(source, depth + 1) | merged
            elif not isinstance(key, yaml.ScalarNode):
                raise InputError("a key must be a name", self._at(key.start_mark))
            elif key.value in own:
                first = self._at(own[key.value][0].start_mark).line
                message = f"the key '{key.value}' is repeated: it is on line {first} too"
                raise InputError(message, self._at(key.start_mark))
            else:
                own[key.value] = (key, value)
        return merged | own

    def _explain(self, error: yaml.MarkedYAMLError) -> InputError:
        mark = error.problem_mark or error.context_mark
        assert mark is not None
        line = "".join(self._lines[mark.line : mark.line + 1])
        problem = ", ".join(filter(None, (error.context, error.problem)))
        if pointer := _POINTER.search(line):
            hint = f'quote it: "{pointer[0]}"'
            return InputError(f"YAML reads {pointer[0]} as an alias", self._at(mark), hint)
        if "\t" in line[: mark.column + 1]:
            return InputError("a tab cannot indent YAML", self._at(mark), "indent with spaces")
        # YAML takes a look-alike for part of a word, so it stumbles only on the next line.
        for number in range(max(0, mark.line - 1), min(mark.line + 1, len(self._lines))):
            if alike := _LOOK_ALIKE.match(self._lines[number]):
                place = Location(self.file, self._first_line + number, alike.end())
                plain = unicodedata.normalize("NFKC", alike[1])
                message = f"YAML does not read a {unicodedata.name(alike[1]).lower()} as '{plain}'"
                return InputError(message, place, "type it again in ASCII")
        opened = error.context_mark
        started = opened and opened.line != mark.line
        hint = f"it starts on line {self._at(opened).line}" if started else ""
        return InputError(f"broken YAML: {problem}", self._at(mark), hint)


def _steps_into(value: Any) -> Iterable[str | int]:
    """A mapping's keys, or a list's positions."""
    if isinstance(value, list):
        return range(len(value))
    return value if isinstance(value, dict) else ()
