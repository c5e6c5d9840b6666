"""What the tracer saw and did. Each entry is written at once, so that it outlives a crash."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

SHADOW = "shadow"
"""The folder, in the worker's scratch folder, that takes the writes. It mirrors `/`."""
_FILE = "file-log"

Event = Literal["opened", "looked", "listed", "taken", "original", "untraced", "unguarded"]


class NoRoom(Exception):
    """No OSError, which would be handed to the script as the result of its call."""


class Log:
    def __init__(self, scratch: str) -> None:
        self._file = Path(scratch, _FILE).open("ab", buffering=0)  # noqa: SIM115

    def add(self, event: Event, subject: str, value: str = "") -> None:
        line = json.dumps([event, subject, value]).encode() + b"\n"
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            raise NoRoom(f"cannot write to the temporary folder: {error.strerror}") from None


@dataclass
class History:
    """A log, read back."""

    opened: set[str] = field(default_factory=set)
    """Opened, or changed in any way."""
    looked: set[str] = field(default_factory=set)
    """Only asked about, as by `stat`."""
    listed: Counter[str] = field(default_factory=Counter)
    taken: set[str] = field(default_factory=set)
    """As in `Shadow`."""
    originals: dict[str, str] = field(default_factory=dict)
    """As in `Shadow`, with "" for none."""
    untraced: set[str] = field(default_factory=set)
    """Why the process could not be traced, if so."""
    unguarded: set[str] = field(default_factory=set)
    """Why its writes could not be refused either."""

    @classmethod
    def of(cls, scratch: str | Path) -> History:
        history, path = cls(), Path(scratch, _FILE)
        # The last line is empty, or was cut short.
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        for event, subject, value in map(json.loads, lines):
            if event == "original":
                history.originals[subject] = value
            else:
                getattr(history, event).update([subject])
        return history
