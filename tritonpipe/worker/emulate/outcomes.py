"""How a test ended, and the finding that says so."""

from __future__ import annotations

import re
import time
from collections import Counter
from dataclasses import dataclass, field, replace

from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.location import Location
from tritonpipe.model.rules import NOT_EMULATED, SCRIPT_STOPPED, TEST_FAILED, WRONG_RESULT
from tritonpipe.model.target import Target
from tritonpipe.model.testing import TestOutcome, TestResult
from tritonpipe.worker.capture.messages import Stop

_MAX_LINES = 8
_MAX_OUTPUT = 20_000
_PYTEST_NOISE = re.compile(r"^\+ +(where|and) .*<(built-in|function|module|bound) |^Use -v")
_ENVIRONMENT_CAUSES = ("import", "triton", "absent", "processes", "native", "newer")


class Halt(BaseException):
    """Ends a test. Libraries catch `Exception` and fall back to torch, which would pass it."""

    def __init__(self, message: str, location: Location | None = None, help: str = "") -> None:
        super().__init__(message)
        self.location, self.help = location, help


class OutOfTime(Halt):
    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message, location, "if it is only slow, use less data or raise --timeout")


class CannotRun(Halt):
    """The test needs something that only a device has."""


class CannotEmulate(CannotRun):
    """A launch cannot be run."""


class DeviceAssertion(RuntimeError):
    """As torch raises when a kernel's `device_assert` fails."""

    def __init__(self, message: str, location: Location | None) -> None:
        super().__init__(message)
        self.location = location


@dataclass
class RunningTest:
    name: str
    target: Target
    location: Location
    outcome: TestOutcome = "passed"
    output: str = ""
    launches: Counter[str] = field(default_factory=Counter)
    """By the kind of IR that gave the results."""
    faults: dict[str, str] = field(default_factory=dict)
    """For each rule that its launches broke, the first kernel that did."""
    compared: int = 0
    """How many of its launches were run as two kinds of IR."""
    refused: set[str] = field(default_factory=set)
    """The variants that it launched, and that raised an error."""
    _reason: str = ""
    _finding: Finding | None = None
    _started: float = field(default_factory=time.monotonic)

    def skip(self, reason: str) -> None:
        if self.outcome == "passed":
            self.outcome, self._reason = "skipped", reason

    def fail(self, error: BaseException, stop: Stop) -> None:
        """Only the first failure counts: one in the teardown usually follows from it."""
        if self._finding:
            return
        cannot_run = isinstance(error, (CannotRun, SyntaxError))
        self.outcome = "not-run" if cannot_run or stop.cause in _ENVIRONMENT_CAUSES else "failed"
        self._reason = str(error) if isinstance(error, Halt) else stop.message
        in_kernel = error.location if isinstance(error, (Halt, DeviceAssertion)) else None
        if self.outcome == "failed":
            rule, verb = TEST_FAILED, "failed"
        else:
            rule = NOT_EMULATED if isinstance(error, CannotEmulate) else SCRIPT_STOPPED
            verb = "could not run"
        self._finding = Finding(
            rule=rule,
            severity="error",
            location=in_kernel or (stop.location if stop.location.line else self.location),
            message=f"{self.name.partition('::')[2] or 'the script'} {verb}: {self._reason}",
            details=(*_further_lines(error), *stop.printed),
            help=error.help if isinstance(error, Halt) else "",
            related=(Related(stop.location, "launched here"),) if in_kernel else (),
            data={"test": self.name, "target": str(self.target)}
            | ({"missing": stop.missing} if stop.missing else {}),
        )
        if self.outcome == "failed" and not isinstance(error, Halt):
            self._finding = self._with_likely_cause(self._finding)

    def result(self) -> TestResult:
        return TestResult(
            name=self.name,
            target=str(self.target),
            outcome=self.outcome,
            location=self.location,
            reason=self._reason,
            seconds=time.monotonic() - self._started,
            launches=dict(self.launches),
            output=self.output[-_MAX_OUTPUT:],
            finding=self._finding,
        )

    def _with_likely_cause(self, finding: Finding) -> Finding:
        if WRONG_RESULT in self.faults:
            help = f"see `{WRONG_RESULT}` for {self.faults[WRONG_RESULT]}: the compiler is wrong"
        elif self.faults:
            rule, kernel = next(iter(self.faults.items()))
            help = f"see `{rule}` for {kernel}"
        elif self.compared and self.compared == sum(self.launches.values()):
            help = "the compiled code did what the source says, so the kernel or the test is wrong"
        else:
            return finding
        return replace(finding, help=help)


def _further_lines(error: BaseException) -> list[str]:
    """A message's first line is in the finding's own."""
    lines = [line.strip() for line in str(error).strip().splitlines()[1:]]
    lines = [line for line in lines if line and not _PYTEST_NOISE.search(line)]
    return [line if len(line) <= 200 else f"{line[:200]}..." for line in lines[:_MAX_LINES]]
