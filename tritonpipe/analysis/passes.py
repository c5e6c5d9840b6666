"""The base class of passes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from tritonpipe.analysis.unit import Unit
from tritonpipe.ir.bindings import Operation
from tritonpipe.ir.locations import user_frames
from tritonpipe.ir.operations import ancestors
from tritonpipe.model.finding import Finding, Related, Severity
from tritonpipe.model.location import Location


class Pass(ABC):
    """A rule, or a rewrite. Make it a frozen dataclass, and its fields are its options.

    The docstring is what `tritonpipe explain` prints.
    """

    name: ClassVar[str]
    """Kebab-case. It is the rule's name too."""
    reads: ClassVar[str | tuple[str, ...]]
    """The kind of artifact that each of its inputs is. `"cubin|amdgcn"` takes either.

    One that ends in `?` has no files if its stage was skipped. A pipeline may omit it at the end.
    """
    severity: ClassVar[Severity] = "warning"
    targets: ClassVar[tuple[str, ...]] = ()
    """Patterns for the chips on which the rule holds. Empty means all."""
    explains_failure: ClassVar[bool] = False
    """If set, it runs only when an input failed, even where that input published nothing."""
    rewrites: ClassVar[bool] = False
    """If set, `unit.module` as it leaves it is the stage's output."""

    @abstractmethod
    def run(self, unit: Unit) -> Iterable[Finding]:
        """Yields findings. It must depend on nothing but `unit` and its own options."""

    def finding(
        self,
        at: Operation | Location,
        message: str,
        *,
        help: str = "",
        details: Sequence[str] = (),
        data: dict[str, Any] | None = None,
        related: Sequence[Related] = (),
        cause: Related | None = None,
        cost: float = 0,
        caret: str = "",
    ) -> Finding:
        """A finding of this rule, at the user's line for an operation."""
        parts = {"help": help, "data": data or {}, "cause": cause, "cost": cost, "caret": caret}
        return finding_at(at, self.name, self.severity, message, details, related, **parts)


def finding_at(
    at: Operation | Location,
    rule: str,
    severity: Severity,
    message: str,
    details: Sequence[str] = (),
    related: Sequence[Related] = (),
    **parts: Any,
) -> Finding:
    location, *callers = [at] if isinstance(at, Location) else _nearest_frames(at)
    return Finding(
        rule,
        severity,
        location,
        message,
        details=(details,) if isinstance(details, str) else tuple(details),
        related=(*(Related(caller, "called from here") for caller in callers), *related),
        **parts,
    )


def _nearest_frames(op: Operation) -> list[Location]:
    """An operation that the compiler made up takes the place of the one around it."""
    stacks = (user_frames(enclosing) for enclosing in (op, *ancestors(op)))
    return next(filter(None, stacks), [Location("")])
