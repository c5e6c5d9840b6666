"""Compares the compiler's results before and after a proposal."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.bundles import rebuilt, text_of
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.model.digest import digest
from tritonpipe.model.finding import Finding, Severity
from tritonpipe.model.kernel import Job
from tritonpipe.model.result import JobResult, Report


class Ineffective(Unfixable):
    """The change did not remove the finding. Other refusals are more useful, and shown first."""


def removed(
    before: Sequence[JobResult], after: Sequence[JobResult], rules: Iterable[str]
) -> list[Finding]:
    """One removed finding for each of `rules` that has fewer after the change.

    Raises `Unfixable` if there is none, or if a finding of the same or a higher severity appears.
    """
    old, new = _counts(before), _counts(after)
    fewer = {rule for rule in rules if new[rule] < old[rule]}
    gone = list(
        {finding.rule: finding for finding in _findings(before) if finding.rule in fewer}.values()
    )
    if not gone:
        require_no_worse(before, after, "error")
        raise Ineffective("the compiler still reports it after the change")
    require_no_worse(before, after, highest_severity(gone))
    return gone


def highest_severity(findings: Iterable[Finding]) -> Severity:
    return "error" if any(finding.reaches("error") for finding in findings) else "warning"


def require_no_worse(
    before: Sequence[JobResult], after: Sequence[JobResult], severity: Severity
) -> None:
    gained = _counts(after) - _counts(before)
    for finding in _findings(after):
        if finding.rule in gained and finding.reaches(severity):
            raise Unfixable(f"the change would cause {finding.rule}: {finding.message}")


def require_as_proposed(
    before: Report, site: Site, proposal: Proposal, after: Report, limit: Severity
) -> None:
    """The edited text must set up the jobs that were tried, and leave the others as they were."""
    workspace = site.workspace.edited(proposal.edits)

    def code(job: Job) -> str:
        return _code(replace(job, kernel=rebuilt(job.kernel, site.workspace, workspace)))

    found: dict[str, list[JobResult]] = {}
    for result in after.jobs:
        found.setdefault(_code(result.job), []).append(result)
    for job in proposal.jobs:
        if not _same_launch(job, found.get(code(job), [])):
            reason = "the edited text does not launch the kernel as it was tried"
            raise Unfixable(reason, job.kernel.declared)
    others = [result for result in before.jobs if result not in site.results]
    for result in others:
        same = _same_launch(result.job, found.get(code(result.job), []))
        if same is None:
            raise Unfixable(f"the edit would also change {result.name}", result.job.kernel.declared)
        require_no_worse([result], [same], limit)
    # A capture merges launches that compile alike, so changing one may uncover another.
    uncovered = site.jobs if len(proposal.jobs) == len(site.jobs) else []
    expected = [*proposal.jobs, *uncovered, *(result.job for result in others)]
    if found.keys() - set(map(code, expected)):
        raise Unfixable("the edited text sets up other jobs than were tried", site.kernel.declared)


def _code(job: Job) -> str:
    return digest(text_of(job.kernel), job.target, job.kernel.signature, job.config)


def _same_launch(job: Job, candidates: list[JobResult]) -> JobResult | None:
    """The job itself, or else a larger recorded launch that it has been merged into."""
    same = [result for result in candidates if result.job.grid == job.grid]
    larger = [
        result
        for result in candidates
        if job.kernel.recorded and result.job.args != job.args
        if math.prod(result.job.grid or ()) >= math.prod(job.grid or ())
    ]
    return next(iter(same + larger), None)


def require_same_notes(before: Report, after: Report) -> None:
    """Refuses a change that adds a warning to the report's notes, such as a script's failure."""
    gained = Counter(note.rule for note in after.notes) - Counter(
        note.rule for note in before.notes
    )
    for note in after.notes:
        if note.rule in gained and note.reaches("warning"):
            raise Unfixable(f"after the change, {note.message}", note.location)


def _findings(results: Iterable[JobResult]) -> list[Finding]:
    return [finding for result in results for finding in result.findings]


def _counts(results: Iterable[JobResult]) -> Counter[str]:
    return Counter(finding.rule for finding in _findings(results))
