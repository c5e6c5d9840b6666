"""What a rewrite hands over to be checked."""

from dataclasses import dataclass, field

from tritonpipe.fixes.edits.source import Edit
from tritonpipe.model.kernel import Job


@dataclass(frozen=True)
class Proposal:
    """A change that is yet to be proved."""

    summary: str
    edits: list[Edit]
    jobs: list[Job]
    """The jobs that the site should have after the change, still with the old kernel text."""
    unsafe: str = ""
    """How it can change results, or what it assumes."""
    rewrites_body: bool = True
    tolerance: float = 0
    """How far the interpreter's floats may differ from the original's."""
    original: dict[str, int] = field(default_factory=dict)
    """The old sizes of blocks that the analysis could not prove safe to change."""
    multiple: int = 1
    """What the interpreter's sizes should be multiples of."""
