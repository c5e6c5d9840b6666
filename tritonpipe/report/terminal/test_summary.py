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
    for own in _by_target(tests).values():
        for test in own:
            if verbose or test.outcome in ("failed", "not-run"):
                reason = f": {test.reason}" if test.outcome == "skipped" else ""
                yield f"{_painted(test.outcome)} {one_line(test.name + reason)}"
        yield from totals(own)


def so_far(tests: Sequence[TestResult]) -> Iterator[str]:
    """For an interrupted run, which has no findings to give the reasons."""
    # Those that need attention come last, where they stay on the screen.
    for test in sorted(tests, key=lambda test: test.outcome in ("failed", "not-run")):
        reason = f": {test.reason}" if test.reason else ""
        yield f"{_painted(test.outcome)} {one_line(f'{test.name} on {test.target}{reason}')}"
    yield from totals(tests) if tests else ["No test had finished."]


def totals(tests: Sequence[TestResult]) -> Iterator[str]:
    """A line for each target."""
    for target, own in _by_target(tests).items():
        outcomes = Counter(test.outcome for test in own)
        counts = (
            _painted(outcome, f"{outcomes[outcome]:,} ")
            for outcome in get_args(TestOutcome)
            if outcomes[outcome]
        )
        yield f"{target}: {count(len(own), 'test')}, {', '.join(counts)}. {_how_run(own)}"


def _by_target(tests: Sequence[TestResult]) -> dict[str, list[TestResult]]:
    groups = defaultdict(list)
    for test in tests:
        groups[test.target].append(test)
    return groups


def _painted(outcome: str, before: str = "") -> str:
    return click.style(before + outcome.replace("-", " "), _COLORS[outcome], bold=True)


def _how_run(tests: Sequence[TestResult]) -> str:
    launches = sum((Counter(test.launches) for test in tests), Counter())
    if not launches:
        return "No kernel ran."
    kinds = " and ".join(f"{times:,} as {kind}" for kind, times in launches.most_common())
    return f"Launches ran in the emulator, not on a device: {kinds}."
