"""The interface for editing a config, wherever it is written."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tritonpipe.fixes.analysis.resizing import Resizable
from tritonpipe.fixes.edits.source import Edit
from tritonpipe.model.bundle import Value
from tritonpipe.model.kernel import Job


@dataclass(frozen=True)
class Override:
    """A new value for a constexpr or an option."""

    name: str
    value: int
    axis: int | None = None
    """The grid's axis that has to follow it."""
    proof: Resizable | None = None
    """For a block, what its kernel needs of the launch."""


class Assignment(NamedTuple):
    edits: list[Edit]
    unsafe: str = ""
    """What the edited text assumes."""


class ConfigEditor(Protocol):
    """Edits a launch, an autotuner or a pipeline entry. Its methods raise `Unfixable`."""

    tuned: list[str]
    """The constexprs and options that have several values to choose from."""

    def assign(self, overrides: list[Override], before: Job, after: Job) -> Assignment:
        """Edits the text so that job `before` becomes `after`. Any other configs are removed."""

    def prune(self, names: list[str], unwanted: list[tuple[Value, ...]]) -> list[Edit]:
        """Drops the configs in which these keys have any of these values."""
