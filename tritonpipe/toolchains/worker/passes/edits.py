"""Changes to a back end's own list of passes. The main process checks them with this too."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from .spelling import Call, parse_call


@dataclass
class Edit:
    """A change at one pass of the list."""

    anchor: str
    """The name of the pass that it applies to."""
    run: int = 0
    """Which run of that pass, from 1. With 0 it applies to all."""
    skip: bool = False
    options: dict[str, str] = field(default_factory=dict)
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    seen: int = 0
    """The runs of that pass so far. A stage may hand over its passes in several lists."""

    @property
    def applied(self) -> bool:
        return self.seen >= max(self.run, 1)

    def replacement(self, call: Call) -> list[Call]:
        if call.name != self.anchor:
            return [call]
        self.seen += 1
        if self.run not in (0, self.seen):
            return [call]
        kept = [] if self.skip else [call.with_options(self.options)]
        return [*map(parse_call, self.before), *kept, *map(parse_call, self.after)]


def edited(calls: list[Call], edits: Iterable[Edit]) -> list[Call]:
    """Each edit sees the list as the ones before it left it."""
    for edit in edits:
        calls = [each for call in calls for each in edit.replacement(call)]
    return calls
