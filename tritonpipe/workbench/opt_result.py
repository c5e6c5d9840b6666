"""What `opt` has to say of one module."""

import re
from dataclasses import dataclass, field

from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import Finding, Severity
from tritonpipe.model.printed_locations import whole_diagnostics_in

_SCRATCH_INPUT = re.compile(r'(?:^|(?<="))/[^"\n]*?/task/input0-ir\.mlir', re.MULTILINE)
_SEVERITIES: dict[str, Severity] = {"error": "error", "warning": "warning"}


@dataclass
class OptResult:
    """What came of one module."""

    text: str = ""
    """The module after the last pass. Empty if one failed."""
    remarks: list[Finding] = field(default_factory=list)
    """What analyses have to say of each value."""
    notices: str = ""
    """What flags asked to have printed."""
    log: str = ""
    """The compilers' remarks and warnings."""
    findings: list[Finding] = field(default_factory=list)
    failure: Failure | None = None
    unreadable: bool = False
    """Whether the failure is that the input does not parse or verify."""
    said: str = ""
    """All that the compilers printed as they failed."""
    is_judged: bool = False
    """Whether a program ran the whole command, and so has itself checked what was expected."""

    @property
    def diagnostics(self) -> list[Finding]:
        """All that was said about a line, by the compilers too."""
        said = whole_diagnostics_in(self.log + self.said)
        return [
            *self.remarks,
            *self.findings,
            *(
                Finding("compiler", _SEVERITIES.get(severity, "note"), location, message)
                for location, severity, message in said
                if not message.startswith(("see current operation", "called from"))
            ),
        ]


def renamed(text: str, name: str) -> str:
    """With the user's file in place of the worker's copy, which the compiler names."""
    return _SCRATCH_INPUT.sub(lambda _: name, text)
