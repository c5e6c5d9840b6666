"""What passes between the main process and any worker."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, get_args

from tritonpipe.model.bundle import Value
from tritonpipe.model.failure import Failure, Outcome
from tritonpipe.model.figure import Figure
from tritonpipe.model.finding import Finding
from tritonpipe.model.message import message

Reply = TypeVar("Reply")

PUBLISHED = "published-"
"""In a task's folder, each file of its answer is named with this, its role and its suffix."""
CRASH_REPORT = "crash-report.json"
JOURNAL = "journal"
"""A file that the answer has under this role however the task ends."""


@message
class Request(Generic[Reply]):
    """Something for a worker to do. Every field is part of the result's key."""

    handler: ClassVar[str]
    """`module:function`. The function takes the request and a `TaskContext`."""
    code: ClassVar[tuple[str, ...]]
    """The folders and files of tritonpipe that the handler runs, besides `SHARED_CODE`."""
    is_local: ClassVar[bool] = False
    """Whether it names files of this machine, and so cannot go to a cluster."""


@message
class Question(Generic[Reply]):
    """Something that a handler asks of the main process. It starts the task's time limit anew."""


SHARED_CODE = ("model", "worker/rpc", "worker/diagnostics.py")


def reply_type(request: Request[Any]) -> Any:
    """`X`, for a request whose class derives from `Request[X]`."""
    bases = (base for cls in type(request).__mro__ for base in vars(cls).get("__orig_bases__", ()))
    return next(argument for base in bases for argument in get_args(base))


def shown_as(words: str) -> dict[str, str]:
    """A field's metadata, for the reason "WORDS changed".

    Without it a dict's entries are named by their keys, and any other field is "the stage".
    """
    return {"shown_as": words}


@message
class Program:
    """A program in a toolchain, wherever that is installed on the machine that runs it."""

    toolchain: str
    path: str
    """Relative to the toolchain's folder."""


@message
class File:
    suffix: str
    content: bytes


@message
class Input:
    """What an earlier stage published."""

    kind: str
    is_mlir: bool
    files: Mapping[str, File | str] = field(default_factory=dict)
    """By role. A path does for a task that stays on this machine and only reads the file."""
    metrics: dict[str, int] = field(default_factory=dict)
    outcome: Outcome = ""
    failure: Failure | None = None

    def path(self, role: str = "ir") -> Path:
        """For handlers, whose inputs are all on disk."""
        file = self.files[role]
        assert isinstance(file, str)
        return Path(file)


@message
class Envelope:
    """A request on its way to a worker, with all else that its handler may use."""

    request: Request[Any]
    inputs: tuple[Input, ...]
    facts: dict[str, Any]
    options: dict[str, Value]
    toolchain_folders: dict[str, str]
    folder: str
    seconds: float


@message
class Observed:
    """What a run of the user's Python looked at. Its result holds while these stay the same."""

    files: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    listed_variables: bool = False
    """Whether it went through the whole environment, so that a new variable may matter."""
    searched_import_path: bool = False
    untracked: bool = False
    """Whether it had an input that cannot be checked again, such as another program's output."""


@message
class Answer(Generic[Reply]):
    reply: Reply | None = None
    """What the handler returned."""
    files: dict[str, File] = field(default_factory=dict)
    metrics: dict[str, int] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    outcome: Outcome = ""
    failure: Failure | None = None
    facts_read: tuple[str, ...] = ()
    observed: Observed = Observed()
    repeatable: bool = True
    """False after a time-out, a kill or a full disk, which are never cached."""
    seconds: float = 0


@message
class CrashReport:
    """What a handler leaves behind in case its process ends."""

    help: str
    reproducer: str
