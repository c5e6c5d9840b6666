"""What bishengir-compile printed: the IR that it dumped, and how the compile ended."""

from __future__ import annotations

import re
import subprocess
from typing import NamedTuple, cast

from tritonpipe.model.failure import Outcome
from tritonpipe.worker.diagnostics import refusal, tool_refusal
from tritonpipe.worker.rpc.context import Refusal

SPACES = {"ub": "UB", "cbuf": "L1", "cc": "L0C", "ca": "L0A", "cb": "L0B"}
"""The compiler's names for the on-chip memories, and the manuals'."""

_DUMP = re.compile(r"^// -----// IR Dump (.*) //----- //\n((?:[ #!\"}^].*\n)*)\n*", re.MULTILINE)
_OVERFLOW = re.compile(rf"\b({'|'.join(SPACES)}) overflow, requires (\d+) bits while (\d+) bits")
_BAD_FLAG = re.compile(r"(?:Unknown command line argument|for the -+[\w-]+ option).*")
# These follow any failure, or are about the hivmc that the hivm stage keeps out of reach.
_NOISE = re.compile(
    r"^$|Cannot find hivmc|hivmc --version|detect hivmc version|External hivmc run fails"
    r"|Failed to run \w+ pipeline|PLEASE submit a bug report|Stack dump|Program arguments:"
)


class Overflow(NamedTuple):
    space: str
    required_bits: int
    available_bits: int


class Log:
    def __init__(self, printed: str, status: int) -> None:
        self.printed = printed
        self.status = status
        self._dumps = _DUMP.findall(printed)
        self._messages = _DUMP.sub("", printed)
        after_probe = self._messages.rpartition("hivmc --version")[2]
        self.reached_hivmc = status == 0 or (status == 1 and "Cannot find hivmc" in after_probe)
        """Whether every pass succeeded. With no hivmc, the exit status does not say."""
        self.dropped_multi_buffer = "set enable-auto-multi-buffer to false" in self._messages
        self.overflows = [] if self.reached_hivmc else _overflows(self._messages)

    def dumps_of(self, pass_name: str) -> list[str]:
        """In order. The last is from the last attempt, when every function has had the pass."""
        return [ir for heading, ir in self._dumps if f"({pass_name})" in heading]

    def refusal(self) -> Refusal:
        lines = dict.fromkeys(self._messages.splitlines())
        words = "".join(f"{line}\n" for line in lines if not _NOISE.search(line))
        if self.status < 0:
            ending = subprocess.CalledProcessError(self.status, ["bishengir-compile"])
            ending.stderr = words.encode()
            return tool_refusal(ending)
        if bad_flag := _BAD_FLAG.search(words):
            return Refusal(f"bishengir-compile: {bad_flag[0].partition('  Try:')[0]}")
        failure = refusal(words, words or "bishengir-compile failed and gave no reason")
        failure.outcome = "unsupported"
        if self.overflows:
            first = self.overflows[0]
            failure.is_explained = True
            failure.outcome = cast(Outcome, f"{first.space.lower()}-overflow")
            failure.amend(
                message=f"{first.space} overflow: {first.required_bits} bits needed, "
                f"{first.available_bits} available"
            )
        return failure


def _overflows(messages: str) -> list[Overflow]:
    """One for each memory. Diagnostics are printed newest first, so the first is the last try's."""
    found: dict[str, Overflow] = {}
    for scope, required, available in _OVERFLOW.findall(messages):
        found.setdefault(scope, Overflow(SPACES[scope], int(required), int(available)))
    return list(found.values())
