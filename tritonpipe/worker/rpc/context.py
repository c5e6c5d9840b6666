"""A task as its handler sees it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tritonpipe.model.bundle import Value
from tritonpipe.model.failure import Failure, Outcome
from tritonpipe.model.figure import Figure
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.printed_locations import with_relative_paths
from tritonpipe.worker.rpc.channel import Channel, as_json_line
from tritonpipe.worker.rpc.messages import (
    CRASH_REPORT,
    JOURNAL,
    PUBLISHED,
    CrashReport,
    Input,
    Observed,
    Program,
)


class Refusal(Exception):
    """The task failed, in a way that the user can act on."""

    def __init__(
        self,
        message: str,
        *,
        outcome: Outcome = "error",
        location: Location | None = None,
        log: str = "",
        help: str = "",
        repeatable: bool = True,
    ) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.repeatable = repeatable
        self.is_explained = True
        """False if a compiler failed without saying why. The cause may then be the machine."""
        self.failure = Failure(message, location, log, help)

    def amend(self, **changes: Any) -> None:
        self.failure = replace(self.failure, **changes)


class Facts(Mapping[str, Any]):
    """Notes which names are read, present or not, since only those belong in a stage's key."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self.reads: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.reads.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


@dataclass
class TaskContext:
    """A handler reads the first seven fields, and fills the rest. They outlive a `Refusal`."""

    inputs: tuple[Input, ...]
    facts: Facts
    options: dict[str, Value]
    """The back end's options as they were given. Only `Compiler` may use them: it notes reads."""
    toolchain_folders: dict[str, str]
    folder: Path
    """Empty but for the inputs, and the working directory while the handler runs."""
    seconds: float
    """After this time the worker is killed."""
    channel: Channel
    published: dict[str, Path] = field(default_factory=dict)
    metrics: dict[str, int] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    outcome: Outcome = ""
    observed: Observed = field(default_factory=Observed)

    def locate(self, program: Program) -> str:
        """Its path on this machine. An older toolchain may not have it."""
        return os.path.join(self.toolchain_folders[program.toolchain], program.path)

    def publish(self, role: str, suffix: str, content: str | bytes) -> None:
        """Adds a file to the answer. `ir` feeds the next stage, and `text` is for people."""
        path = self.published[role] = self.folder / f"{PUBLISHED}{role}{suffix}"
        if isinstance(content, str):
            content = with_relative_paths(content, self.toolchain_folders.values()).encode()
        path.write_bytes(content)

    def append_to_journal(self, entry: object) -> None:
        """Written at once, so that it outlives a crash."""
        with open(self.folder / JOURNAL, "ab") as journal:
            journal.write(as_json_line(entry))

    @contextmanager
    def on_crash(self, report: CrashReport) -> Iterator[None]:
        """If the process ends within this, its answer still has the report."""
        path = self.folder / CRASH_REPORT
        path.write_bytes(as_json_line(report))
        try:
            yield
        finally:
            path.unlink()

    def printed(self) -> str:
        """All that this task has written to descriptors 1 and 2, which share a file."""
        sys.stdout.flush()
        sys.stderr.flush()
        return os.pread(2, os.fstat(2).st_size, 0).decode("utf-8", "replace")
