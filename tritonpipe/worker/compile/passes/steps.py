"""Runs of single passes, and reading them from the dumps of MLIR's programs."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tritonpipe.worker.compile.messages import PassTrace, TracedPass
from tritonpipe.worker.compile.passes.spelling import Call

_HEADING = re.compile(r"// -----// IR Dump (Before|After) (\S+)( Failed)? \(([^)]*)\)")


@dataclass
class Step:
    call: Call
    before: str
    after: str | None = None
    """None if the pass failed."""
    seconds: float = 0


def read_dumps(timed_lines: list[tuple[float, str]]) -> list[Step]:
    """Takes each line with the time of its printing. A pass ran in the gap after its dump."""
    headings = [
        (at, match) for at, (_, line) in enumerate(timed_lines) if (match := _HEADING.match(line))
    ]
    ends = [*(at for at, _ in headings[1:]), len(timed_lines)]
    steps: list[Step] = []
    for (start, heading), end in zip(headings, ends):
        moment, class_name, failed, name = heading.groups()
        # A blank line ends the module. Diagnostics may follow it.
        module = "".join(line for _, line in timed_lines[start + 1 : end]).partition("\n\n")[0]
        if moment == "After":
            # A pass may run others, which then count as part of it.
            while steps[-1].call.name != (name or class_name):
                inner = steps.pop()
                steps[-1].seconds += inner.seconds
            steps[-1].after = None if failed else module + "\n"
            continue
        printed = min(start + module.count("\n") + 1, end - 1)
        seconds = timed_lines[min(end, len(timed_lines) - 1)][0] - timed_lines[printed][0]
        steps.append(Step(Call(name or class_name, {}), module + "\n", module + "\n", seconds))
    return steps


def as_trace(steps: list[Step]) -> PassTrace:
    modules: dict[str, int] = {}

    def position(text: str) -> int:
        return modules.setdefault(text, len(modules))

    passes = [
        TracedPass(
            step.call.name,
            step.call.options,
            step.seconds,
            position(step.before),
            None if step.after is None else position(step.after),
        )
        for step in steps
    ]
    return PassTrace(passes, list(modules))
