"""What `fix` found that it can do, and what it cannot."""

from dataclasses import dataclass

from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.proof.claims import Claims
from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, Report


@dataclass(frozen=True)
class Change:
    """One fix that the compiler has confirmed."""

    kernel: str
    location: Location
    rules: tuple[str, ...]
    """The rules whose findings it removes."""
    summary: str
    claims: Claims
    unsafe: str
    """How it can change results, or what it assumes. Empty for a safe change."""
    before: tuple[JobResult, ...]
    after: tuple[JobResult, ...]


@dataclass(frozen=True)
class Remaining:
    """An error or a warning that is still there after the changes."""

    kernel: str
    finding: Finding
    reason: str = ""
    """Why it was not fixed. Empty where no fix is known for it."""
    cause: Location | None = None


@dataclass(frozen=True)
class Fixes:
    before: Report
    after: Report
    changes: tuple[Change, ...]
    withheld: tuple[Change, ...]
    """Unsafe changes that were not asked for. They are not in the diff."""
    remaining: tuple[Remaining, ...]
    ported: tuple[str, ...]
    """The files that migration changed."""
    unported: tuple[Related, ...]
    """What migration had to leave to the user."""
    _workspace: Workspace

    @property
    def files(self) -> list[str]:
        return sorted(self._workspace.changed)

    @property
    def diff(self) -> str:
        return self._workspace.diff()

    def write(self) -> None:
        """Raises `InputError`, with nothing written, if a file is installed or has changed."""
        self._workspace.write()
