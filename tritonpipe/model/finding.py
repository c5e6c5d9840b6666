"""What a pass has to say about a kernel."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from tritonpipe.model.location import Location
from tritonpipe.model.rules import NOT_CHECKED

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""From the lowest to the highest."""


@dataclass(frozen=True)
class Related:
    """Another place that helps to explain a finding, such as a call site or a buffer."""

    location: Location
    message: str


@dataclass(frozen=True)
class Finding:
    """Where, what the compiler did, what that costs, and what to write instead."""

    rule: str
    severity: Severity
    location: Location
    message: str
    help: str = ""
    details: tuple[str, ...] = ()
    """The evidence, a sentence each."""
    data: dict[str, Any] = field(default_factory=dict)
    """The same figures for programs. JSON values only."""
    related: tuple[Related, ...] = ()
    cause: Related | None = None
    """The root cause. The terminal shows findings of one rule that share it as one."""
    cost: float = 0
    """Roughly how many element operations are wasted. The costliest findings come first."""
    caret: str = ""
    """The called function to underline on the line, such as `load`."""

    @property
    def file(self) -> str:
        return self.location.file

    @property
    def line(self) -> int:
        return self.location.line

    @property
    def unchecked_rule(self) -> str:
        """The rule that could not judge this line, if this is a `not-checked` note about one."""
        return self.data.get("rule", "") if self.rule == NOT_CHECKED else ""

    def reaches(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) >= SEVERITIES.index(severity)
