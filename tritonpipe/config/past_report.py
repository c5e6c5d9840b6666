"""Reads the JSON report that `--against` names."""

from pathlib import Path

import msgspec
from msgspec import Struct

from tritonpipe.model.changes import PastJob, PastReport
from tritonpipe.model.errors import InputError
from tritonpipe.model.files import read_text
from tritonpipe.model.location import Location

_VERSION = 1
_MAX_MIB = 1024


class _Header(Struct):
    version: int


class _Jobs(Struct):
    jobs: list[PastJob]


def read_report(path: str) -> PastReport:
    place = Location(path)
    text = read_text(Path(path), max_mib=_MAX_MIB)
    if not text.strip():
        hint = "a shell empties the file after `>` first, so write the new report to another"
        raise InputError("the report is empty", place, hint)
    try:
        if (version := msgspec.json.decode(text, type=_Header).version) != _VERSION:
            message = f"unknown version {version}: this tritonpipe reads version {_VERSION}"
            raise InputError(message, place)
        return PastReport(path, msgspec.json.decode(text, type=_Jobs).jobs)
    except msgspec.DecodeError as error:
        hint = "make one with `--format json`"
        raise InputError(f"this is not a JSON report: {error}", place, hint) from None
