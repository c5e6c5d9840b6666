"""Changes to a back end's own list of passes. The main process checks them with this too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field

from tritonpipe.model.message import message
from tritonpipe.worker.compile.passes.spelling import Call, parse_call

MARKER = "python-pass-"
"""With a number, it holds the place of a Python pass in a list."""


@message
class Edit:
    """A change at one pass of the list."""

    anchor: str
    """The name of the pass that it applies to."""
    run: int = 0
    """Which run of that pass, from 1. With 0 it applies to all."""
    skip: bool = False
    options: dict[str, str] = field(default_factory=dict)
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


class Editor:
    """Applies edits to a stage's passes, which the stage may hand over in several lists."""

    def __init__(self, edits: Sequence[Edit]) -> None:
        self._edits = edits
        self._runs_seen = [0] * len(edits)

    def edited(self, calls: list[Call]) -> list[Call]:
        """Each edit sees the list as the ones before it left it."""
        for at in range(len(self._edits)):
            calls = [new for call in calls for new in self._replacement(at, call)]
        return calls

    def unapplied(self) -> list[Edit]:
        return [edit for edit, seen in zip(self._edits, self._runs_seen) if seen < max(edit.run, 1)]

    def _replacement(self, at: int, call: Call) -> list[Call]:
        edit = self._edits[at]
        if call.name != edit.anchor:
            return [call]
        self._runs_seen[at] += 1
        if edit.run not in (0, self._runs_seen[at]):
            return [call]
        kept = [] if edit.skip else [call.with_options(edit.options)]
        return [*map(parse_call, edit.before), *kept, *map(parse_call, edit.after)]


class Window:
    """Keeps the passes between two markers. An empty one is that end of the stage."""

    def __init__(self, start: str, stop: str) -> None:
        self._start, self._stop = start, stop
        self._is_open = not start
        self.has_ended = False

    def within(self, calls: list[Call]) -> list[Call]:
        kept = []
        for call in calls:
            self._is_open |= call.name == self._start
            self.has_ended |= call.name == self._stop
            if self._is_open and not self.has_ended and not call.name.startswith(MARKER):
                kept.append(call)
        return kept
