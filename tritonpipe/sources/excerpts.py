"""The lines that a bundle holds of its source files, for when those are gone or have changed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tritonpipe.model.bundle import Bundle
from tritonpipe.model.errors import InputError
from tritonpipe.model.files import read_text

Excerpt = dict[int, str]
"""Lines by their numbers."""


def excerpts(bundles: Iterable[Bundle]) -> dict[str, Excerpt]:
    """By the file's path."""
    found: dict[str, Excerpt] = defaultdict(dict)
    for definition in (
        definition for bundle in bundles for definition in bundle.definitions.values()
    ):
        if definition["kind"] == "function":
            lines = definition["source"].rstrip("\n").split("\n")
            found[definition["file"]].update(enumerate(lines, definition["line"]))
    return found


def as_text(excerpt: Excerpt) -> str:
    """Blank lines keep each line at its number."""
    return "".join(excerpt.get(number, "") + "\n" for number in range(1, max(excerpt) + 1))


def still_in(file: str, excerpt: Excerpt) -> bool:
    """Whether the file has those lines today, indentation aside."""
    try:
        lines = dict(enumerate(read_text(Path(file)).split("\n"), 1))
    except InputError:
        return False
    return all(lines.get(number, "").strip() == line.strip() for number, line in excerpt.items())


def relocated(bundle: Bundle, moved: dict[str, str]) -> Bundle:
    """`moved` has the new path for each old one that changes."""
    definitions = {
        key: definition | {"file": moved[definition["file"]]}
        if definition.get("file") in moved
        else definition
        for key, definition in bundle.definitions.items()
    }
    return replace(bundle, file=moved.get(bundle.file, bundle.file), definitions=definitions)
