"""Pairs each job with its earlier self, and finds what has moved."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from tritonpipe.backends import metrics
from tritonpipe.model.changes import Change, Comparison, Move, PastFinding, PastJob, PastReport
from tritonpipe.model.finding import SEVERITIES, Finding
from tritonpipe.model.json_values import finite
from tritonpipe.model.kernel import Job
from tritonpipe.model.location import Location
from tritonpipe.model.result import NOTHING_FAILED, JobResult
from tritonpipe.model.rules import BUDGET_EXCEEDED, NOT_CHECKED

T = TypeVar("T")
Key = Callable[[T], Hashable]

# Lines move and figures in messages change, so the closest matches are taken first.
_FINDING_KEYS: Sequence[Key[PastFinding]] = (
    lambda found: (found.rule, found.severity, found.line, found.message),
    lambda found: (found.rule, found.severity, found.message),
    lambda found: (found.rule, found.severity, found.line),
    lambda found: (found.rule, found.severity),
)


class Counterparts:
    """With no report to go by, a job's counterpart is that of its target's first toolchain."""

    def __init__(self, jobs: Sequence[Job], against: PastReport | None) -> None:
        self.in_run: dict[int, int] = {}
        """From position to position."""
        self.in_report: dict[int, PastJob] = {}
        self.comparison: Comparison | None = None
        builds = _by_build((str(job.target), job.toolchain) for job in jobs)
        if against is None and all(len(toolchains) == 1 for toolchains in builds.values()):
            return
        now = list(map(_as_planned, jobs))
        past = against.jobs if against else now
        earlier_builds = _by_build((job.target, job.toolchain) for job in past)
        pairs: dict[int, int] = {}
        wanting: list[int] = []
        offered = set(range(len(past))) if against else set()
        for target, toolchains in builds.items():
            earlier = earlier_builds.get(target, {})
            for toolchain in list(toolchains)[0 if against else 1 :]:
                first = next(iter(earlier.values()), [])
                others = earlier.get(toolchain, first) if against else first
                pairs |= _paired_jobs(now, toolchains[toolchain], past, others)
                wanting += toolchains[toolchain]
                offered.update(others)
        if against:
            self.in_report = {at: past[other] for at, other in pairs.items()}
        else:
            self.in_run = pairs
        self.comparison = Comparison(
            against=against.path if against else None,
            new_jobs=tuple(sorted(set(wanting) - pairs.keys())),
            missing_jobs=tuple(past[at] for at in sorted(offered - set(pairs.values()))),
        )

    def ordered(self, items: Iterable[tuple[int, T]]) -> Iterator[tuple[int, T, T | None]]:
        """Adds the item of each one's counterpart in this run, and waits for it if need be."""
        wanted = set(self.in_run.values())
        arrived: dict[int, T] = {}
        waiting: dict[int, list[tuple[int, T]]] = defaultdict(list)
        for position, item in items:
            if (other := self.in_run.get(position)) is None:
                yield position, item, None
            elif other in arrived:
                yield position, item, arrived[other]
            else:
                waiting[other].append((position, item))
            if position in wanted:
                arrived[position] = item
                yield from ((*later, item) for later in waiting.pop(position, ()))

    def notes(self) -> Iterator[Finding]:
        if self.comparison and self.comparison.against and not self.in_report:
            yield Finding(
                rule=NOT_CHECKED,
                severity="warning",
                location=Location(self.comparison.against),
                message="nothing was compared: the earlier report has none of these jobs",
                help="jobs are paired by the kernel's name, the target and the config",
            )


def as_past(result: JobResult) -> PastJob:
    findings = list(map(_as_past_finding, result.findings))
    planned = _as_planned(result.job)
    return replace(
        planned,
        device=result.device,
        status=result.status,
        metrics=result.metrics,
        findings=findings,
    )


def change_of(result: JobResult, before: PastJob, is_reported: Callable[[str], bool]) -> Change:
    """`is_reported` tells whether this run would report a rule's finding."""
    moves = [
        Move(name, before.metrics[name], result.metrics[name], metric.is_share)
        for name, metric in metrics().items()
        if name in before.metrics
        and name in result.metrics
        and abs(result.metrics[name] - before.metrics[name])
        > metric.tolerance * before.metrics[name]
    ]
    now = list(map(_as_past_finding, result.findings))
    pairs = _paired(
        now, range(len(now)), before.findings, range(len(before.findings)), _FINDING_KEYS
    )
    # Each run is held to its own past, so to be over a relative budget is always news.
    new = [
        finding
        for at, finding in enumerate(result.findings)
        if at not in pairs or (finding.rule == BUDGET_EXCEEDED and moves)
    ]
    # A rule that did not run has not been satisfied.
    idle = {
        stage.name
        for stage in result.stages
        if stage.status in ("skipped", "stale") and stage.reason != NOTHING_FAILED
    }
    gone = [
        finding
        for at, finding in enumerate(before.findings)
        if at not in pairs.values() and is_reported(finding.rule) and finding.rule not in idle
    ]
    return Change(
        before=before,
        status=result.status,
        moves=tuple(sorted(moves, key=lambda move: -move.harm)),
        new=tuple(sorted(new, key=lambda finding: -SEVERITIES.index(finding.severity))),
        gone=tuple(finding for finding in gone if finding.rule != BUDGET_EXCEEDED),
    )


def _by_build(jobs: Iterable[tuple[str, str]]) -> dict[str, dict[str, list[int]]]:
    """Positions, by target and then by toolchain."""
    builds: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, (target, toolchain) in enumerate(jobs):
        builds[target][toolchain].append(position)
    return builds


def _paired_jobs(
    now: Sequence[PastJob], own: Sequence[int], past: Sequence[PastJob], others: Sequence[int]
) -> dict[int, int]:
    counts = Counter(now[at].name for at in own), Counter(past[at].name for at in others)
    keys: Sequence[Key[PastJob]] = (
        lambda job: _spelled(job.name, job.config, job.signature, job.grid),
        lambda job: _spelled(job.name, job.config, job.signature),
        lambda job: _spelled(job.name, job.config, job.grid),
        lambda job: _spelled(job.name, job.config),
        # A kernel with only one job is the same job, whatever became of its config.
        lambda job: job.name if counts[0][job.name] == counts[1][job.name] == 1 else id(job),
    )
    return _paired(now, own, past, others, keys)


def _paired(
    now: Sequence[T],
    own: Collection[int],
    past: Sequence[T],
    others: Collection[int],
    keys: Sequence[Key[T]],
) -> dict[int, int]:
    """From positions in `now` to those in `past`. Each key pairs what those before it left."""
    pairs: dict[int, int] = {}
    for key in keys:
        taken = set(pairs.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for at in others:
            if at not in taken:
                waiting[key(past[at])].append(at)
        for at in own:
            if at not in pairs and (equal := waiting[key(now[at])]):
                pairs[at] = equal.popleft()
    return pairs


def _spelled(*values: object) -> str:
    """Equal for a job and for what a JSON report made of it."""
    return json.dumps(values, sort_keys=True)


def _as_planned(job: Job) -> PastJob:
    return PastJob(
        name=job.name,
        target=str(job.target),
        toolchain=job.toolchain,
        config=finite(job.config),
        signature=finite(job.kernel.signature),
        grid=None if job.grid is None else list(job.grid),
    )


def _as_past_finding(finding: Finding) -> PastFinding:
    return PastFinding(
        rule=finding.rule,
        severity=finding.severity,
        file=finding.file,
        line=finding.line,
        message=finding.message,
    )
