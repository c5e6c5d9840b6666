"""What a rewrite hands over to be checked."""

from dataclasses import dataclass

from tritonpipe.fixes.edits.source import Edit
from tritonpipe.model.kernel import Job


@dataclass(frozen=True)
class Proposal:
    """A change that is yet to be proved.

    The proof loads the edited text and compares each launch with the one that it replaces, so it
    needs no list of what the edits touch. It tries only some sizes and data: the rewrite's own
    analysis must show that a safe change holds for the others.
    """

    summary: str
    edits: list[Edit]
    jobs: list[Job]
    """The site's jobs after the change, still with the old kernel text. They are compiled first,
    which is faster than loading a script. Empty where the edits change the kernel's parameters."""
    unsafe: str = ""
    """How it can change results, or what it assumes."""
    rewrites_body: bool = True
    reorders: bool = False
    """Whether it adds floats in another order, so that results may differ by rounding."""
    tolerance: float = 0
    """How far floats may differ, for an unsafe change of precision."""
    multiple: int = 1
    """What the sizes that the proof makes up must be multiples of."""
    is_guess: bool = False
    """Whether no analysis supports it. It is then dropped unless the emulator confirms it."""
    corrects_results: bool = False
    """Whether the original's last programs are wrong, so that only its first can be compared."""
    grid_arguments: tuple[str, ...] = ()
    """For a loop over programs, the new parameters that tell the kernel its old grid."""
