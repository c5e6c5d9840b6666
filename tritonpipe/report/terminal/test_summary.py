"""What became of the tests, and how their kernels were run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

import click

from tritonpipe.model.testing import TestOutcome, TestResult
from tritonpipe.report.humanize import count, one_line, printable

_COLORS = {"passed": "green", "failed": "red", "skipped": "yellow", "not-run": "red"}
_MOST_OUTPUT_LINES = 20


def outputs(tests: Sequence[TestResult], verbose: bool) -> Iterator[str]:
    for test in tests:
        if not (lines := printable(test.output).rstrip().splitlines()):
            continue
        yield click.style(one_line(f"{test.name} printed, for {test.target}:"), bold=True)
        if not verbose and (hidden := len(lines[:-_MOST_OUTPUT_LINES])):
            lines = [f"... {count(hidden, 'earlier line')}; -v shows more", *lines[hidden:]]
        # The bar keeps a CI system from reading a line as its own command.
        yield from (f"  | {line}" for line in lines)
        yield ""


def summary(tests: Sequence[TestResult], verbose: bool) -> Iterator[str]:
    by_target = defaultdict(list)
    for test in tests:
        by_target[test.target].append(test)
    for target, own in by_target.items():
        for test in own:
            if verbose or test.outcome in ("failed", "not-run"):
                reason = f": {test.reason}" if test.outcome == "skipped" else ""
                yield f"{_painted(test.outcome)} {one_line(test.name + reason)}"
        outcomes = Counter(test.outcome for test in own)
        counts = (
            _painted(outcome, f"{outcomes[outcome]:,} ")
            for outcome in get_args(TestOutcome)
            if outcomes[outcome]
        )
        yield f"{target}: {count(len(own), 'test')}, {', '.join(counts)}. {_how_run(own)}"


def _painted(outcome: str, before: str = "") -> str:
    return click.style(before + outcome.replace("-", " "), _COLORS[outcome], bold=True)


def _how_run(tests: Sequence[TestResult]) -> str:
    launches = sum((Counter(test.launches) for test in tests), Counter())
    if not launches:
        return "No kernel ran."
    kinds = " and ".join(f"{times:,} as {kind}" for kind, times in launches.most_common())
    return f"Launches ran in the emulator, not on a device: {kinds}."
