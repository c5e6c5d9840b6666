"""A task as its handler sees it. The other side is `tritonpipe.model.task`."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

WILL = "will.json"


class Refusal(Exception):
    """The task failed, in a way that the user can act on."""

    def __init__(
        self,
        message: str,
        *,
        outcome: str = "error",
        location: tuple[str, int, int] | None = None,
        log: str = "",
        help: str = "",
        repeatable: bool = True,
    ) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.repeatable = repeatable
        place = location and dict(zip(("file", "line", "column"), location))
        self.failure: dict[str, Any] = {
            "message": message,
            "location": place,
            "log": log,
            "help": help,
        }


class Facts(Mapping[str, Any]):
    """Notes which names are read, present or not, since only those belong in a stage's key."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.unrecorded = values
        self.reads: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.reads.add(name)
        return self.unrecorded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.unrecorded)

    def __len__(self) -> int:
        return len(self.unrecorded)


@dataclass(frozen=True)
class Input:
    stage: str
    kind: str
    files: dict[str, Path]
    metrics: dict[str, int]
    outcome: str
    failure: dict[str, Any] | None


@dataclass
class Request:
    """A handler reads the first four fields, and fills the rest. They outlive a `Refusal`."""

    arguments: dict[str, Any]
    facts: Facts
    inputs: list[Input]
    folder: Path
    """Empty but for the inputs, and the working directory while the handler runs."""
    files: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, int] = field(default_factory=dict)
    findings: list[dict[str, Any]] = field(default_factory=list)
    outcome: str = ""

    def publish(self, role: str, suffix: str, content: str | bytes) -> None:
        """Adds a file to the answer. `ir` feeds the next stage, and `text` is for people."""
        name = f"published-{role}{suffix}"
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        self.files[role] = name

    @contextmanager
    def in_case_of_death(self, help: str, reproducer: str) -> Iterator[None]:
        """If the process ends within this, its answer still has these."""
        will = self.folder / WILL
        will.write_text(json.dumps({"help": help, "reproducer": reproducer}))
        try:
            yield
        finally:
            will.unlink()

    def printed(self) -> str:
        """All that this task has written to descriptors 1 and 2, which share a file."""
        sys.stdout.flush()
        sys.stderr.flush()
        return os.pread(2, os.fstat(2).st_size, 0).decode("utf-8", "replace")
