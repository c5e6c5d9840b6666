"""The work that is sent to a worker, and its answer."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from tritonpipe.model.finding import Finding
from tritonpipe.model.result import Failure


class File(Struct, frozen=True):
    suffix: str
    content: bytes


class Input(Struct, frozen=True, kw_only=True):
    """What an earlier stage published."""

    stage: str
    kind: str
    files: Mapping[str, File | str] = {}
    """By role. A path does for a task that stays on this machine and only reads the file."""
    metrics: dict[str, int] = {}
    outcome: str = ""
    failure: Failure | None = None


class Limits(Struct, frozen=True):
    seconds: float = 300
    memory_mib: int = 8192


class Task(Struct, frozen=True, kw_only=True):
    handler: str
    """`module:function`. A module that starts with a dot is one of the worker's own."""
    arguments: dict[str, Any] = {}
    facts: dict[str, Any] = {}
    """Options and the like. Only those that the handler reads become part of its key."""
    inputs: tuple[Input, ...] = ()
    limits: Limits = Limits()


class Answer(Struct, frozen=True, kw_only=True):
    value: Any = None
    """What the handler returned."""
    files: dict[str, File] = {}
    metrics: dict[str, int] = {}
    findings: tuple[Finding, ...] = ()
    outcome: str = ""
    failure: Failure | None = None
    reads: tuple[str, ...] = ()
    """The facts that the handler read."""
    repeatable: bool = True
    """False after a time-out, a kill or a full disk, which are never cached."""
    seconds: float = 0
