"""What the text that sets up a site's jobs can be asked to do."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tritonpipe.fixes.edits.source import Edit
from tritonpipe.model.kernel import Job, Value


@dataclass(frozen=True)
class Setting:
    """A new value for a constexpr or an option."""

    name: str
    value: int
    axis: int | None = None
    """The grid's axis that has to follow it."""


class Assignment(NamedTuple):
    edits: list[Edit]
    unsafe: str = ""
    """What the edited text assumes."""


class Setup(Protocol):
    """A launch, an autotuner or a pipeline's entry. Its methods raise `Unfixable`."""

    tuned: list[str]
    """The settings that it gives a choice of values."""

    def assign(self, settings: list[Setting], before: Job, after: Job) -> Assignment:
        """Makes `after` of `before`. Where there was a choice of configs, no other is left."""

    def prune(self, names: list[str], unwanted: list[tuple[Value, ...]]) -> list[Edit]:
        """Drops the configs in which these settings have any of these values."""
