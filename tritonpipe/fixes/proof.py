"""What a proposal has to show before it is offered."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tritonpipe.fixes.sites import Proposal, Site
from tritonpipe.fixes.source import Unfixable
from tritonpipe.model.digest import digest
from tritonpipe.model.finding import Finding, Severity
from tritonpipe.model.kernel import Job
from tritonpipe.model.result import JobResult, Report


def removed(
    before: Sequence[JobResult], after: Sequence[JobResult], rules: Iterable[str]
) -> list[Finding]:
    """A finding of each of `rules` that the change removes. It must gain nothing as grave."""
    old, new = _counts(before), _counts(after)
    fewer = {rule for rule in rules if new[rule] < old[rule]}
    gone = list({x.rule: x for x in _findings(before) if x.rule in fewer}.values())
    if not gone:
        require_no_worse(before, after, "error")
        raise Unfixable("the compiler still reports it after the change")
    require_no_worse(before, after, gravest(gone))
    return gone


def gravest(findings: Iterable[Finding]) -> Severity:
    return "error" if any(each.reaches("error") for each in findings) else "warning"


def require_no_worse(
    before: Sequence[JobResult], after: Sequence[JobResult], severity: Severity
) -> None:
    gained = _counts(after) - _counts(before)
    for finding in _findings(after):
        if finding.rule in gained and finding.reaches(severity):
            raise Unfixable(f"the change would cause {finding.rule}: {finding.message}")


def require_as_proposed(old: list[Site], new: list[Site], at: int, proposal: Proposal) -> None:
    """The edited text must set up the jobs that were tried, and leave all others as they were."""
    if len(old) != len(new):
        raise Unfixable("the edited file no longer launches the same kernels")
    for position, (before, after) in enumerate(zip(old, new, strict=True)):
        if _launches(after.jobs) == _launches(proposal.jobs if position == at else before.jobs):
            continue
        if position == at:
            reason = "the edited text does not launch the kernel as it was tried"
            raise Unfixable(reason, before.kernel.declared)
        raise Unfixable(f"the edit would also change {before.kernel.name}", before.kernel.declared)


def require_same_notes(before: Report, after: Report) -> None:
    """Such as that a script stopped."""
    gained = Counter(x.rule for x in after.notes) - Counter(x.rule for x in before.notes)
    for note in after.notes:
        if note.rule in gained and note.reaches("warning"):
            raise Unfixable(f"after the change, {note.message}", note.location)


def _launches(jobs: Iterable[Job]) -> set[str]:
    return {digest(job.target, job.config, job.grid, job.kernel.args) for job in jobs}


def _findings(results: Iterable[JobResult]) -> list[Finding]:
    return [finding for result in results for finding in result.findings]


def _counts(results: Iterable[JobResult]) -> Counter[str]:
    return Counter(finding.rule for finding in _findings(results))
