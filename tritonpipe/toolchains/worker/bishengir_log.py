"""What bishengir-compile printed: the IR that it dumped, and how the compile ended."""

from __future__ import annotations

import re
import signal
from dataclasses import dataclass

from .diagnostics import refusal
from .protocol import Refusal

SPACES = {"ub": "UB", "cbuf": "L1", "cc": "L0C", "ca": "L0A", "cb": "L0B"}
"""The compiler's names for the on-chip memories, and the manuals'."""

_DUMP = re.compile(
    r"^// -----// IR Dump (?P<title>.*) //----- //\n(?P<ir>(?:[ #!\"}^].*\n)*)\n*", re.MULTILINE
)
_OVERFLOW = re.compile(r"(\w+) overflow, requires (\d+) bits while (\d+) bits available")
_NO_HIVMC = re.compile(r"Cannot find hivmc")
# These follow any failure, or are about the hivmc that this stage keeps out of reach.
_NOISE = re.compile(
    r"^(?:.*(?:Cannot find hivmc|hivmc --version|detect hivmc version|External hivmc run fails"
    r"|Failed to run \w+ pipeline|PLEASE submit a bug report|Stack dump|Program arguments:).*)?\n",
    re.MULTILINE,
)
_KILLED = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGXFSZ)


@dataclass(frozen=True)
class Overflow:
    space: str
    required_bits: int
    available_bits: int


class Log:
    def __init__(self, printed: str, status: int) -> None:
        self._status = status
        self.dumps = [(each["title"], each["ir"]) for each in _DUMP.finditer(printed)]
        """Each dump's heading and IR, in order."""
        self._messages = _DUMP.sub("", printed)
        found = {
            SPACES[space]: Overflow(SPACES[space], int(required), int(available))
            for space, required, available in _OVERFLOW.findall(self._messages)
            if space in SPACES
        }
        self.overflows = [] if self.reached_hivmc else list(found.values())

    @property
    def reached_hivmc(self) -> bool:
        """Whether every pass succeeded. With no hivmc, the exit status does not say."""
        after_probe = self._messages.rpartition("hivmc --version")[2]
        return self._status == 0 or (self._status == 1 and bool(_NO_HIVMC.search(after_probe)))

    @property
    def dropped_multi_buffer(self) -> bool:
        return "set enable-auto-multi-buffer to false" in self._messages

    def refusal(self) -> Refusal:
        words = "\n".join(dict.fromkeys(_NOISE.sub("", self._messages).splitlines()))
        if self._status < 0:
            failure = refusal(words, f"bishengir-compile ended with {_signal_name(self._status)}")
            failure.repeatable = self._status not in _KILLED
            failure.outcome = "crashed" if failure.repeatable else "killed"
            return failure
        failure = refusal(words, words or "bishengir-compile failed and gave no reason")
        failure.outcome = "unsupported"
        if self.overflows:
            first = self.overflows[0]
            failure.outcome = f"{first.space.lower()}-overflow"
            failure.failure["message"] = (
                f"{first.space} overflow: {first.required_bits} bits needed, "
                f"{first.available_bits} available"
            )
        elif re.search(r"Unknown command line argument|for the -+[\w-]+ option", words):
            failure.outcome = "error"
        return failure


def _signal_name(status: int) -> str:
    return signal.Signals(-status).name
