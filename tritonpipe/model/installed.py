"""Tells installed code from the user's own."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path

_SITE_FOLDER = re.compile(r".*/(?:site|dist)-packages(?:/|$)([^/]*)")
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")


def is_installed(path: str) -> bool:
    return in_standard_library(path) or installed_package(path) is not None


def in_site_folder(path: str) -> bool:
    return _SITE_FOLDER.match(path) is not None


def in_standard_library(path: str) -> bool:
    return os.path.join(path, "").startswith(_STANDARD_LIBRARY) and not in_site_folder(path)


def installed_package(path: str) -> str | None:
    """The top-level name that holds the path, in `site-packages` or wherever pip has put it."""
    if match := _SITE_FOLDER.match(path):
        return match[1]
    folder, name = os.path.split(path)
    while name and os.path.isabs(folder):
        if name in _recorded_in(folder):
            return name
        folder, name = os.path.split(folder)
    return None


@cache
def _recorded_in(folder: str) -> frozenset[str]:
    records = Path(folder).glob("*.dist-info/RECORD") if os.access(folder, os.R_OK) else ()
    text = "\n".join(record.read_text("utf-8", "replace") for record in records)
    return frozenset(re.findall(r"^[^/,\n]+", text, re.MULTILINE))
