"""What a proposal has to show before it is offered."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tritonpipe.fixes.analysis.sites import Proposal, Site
from tritonpipe.fixes.edits.bundles import rebuilt, text_of
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.model.digest import digest
from tritonpipe.model.finding import Finding, Severity
from tritonpipe.model.kernel import Job
from tritonpipe.model.result import JobResult, Report


class Ineffective(Unfixable):
    """A change leaves the finding as it was. Any other reason tells the user more."""


def removed(
    before: Sequence[JobResult], after: Sequence[JobResult], rules: Iterable[str]
) -> list[Finding]:
    """A finding of each of `rules` that the change removes. It must gain nothing as grave."""
    old, new = _counts(before), _counts(after)
    fewer = {rule for rule in rules if new[rule] < old[rule]}
    gone = list({x.rule: x for x in _findings(before) if x.rule in fewer}.values())
    if not gone:
        require_no_worse(before, after, "error")
        raise Ineffective("the compiler still reports it after the change")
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


def require_as_proposed(
    before: Report, site: Site, proposal: Proposal, after: Report, limit: Severity
) -> None:
    """The edited text must set up the jobs that were tried, and leave the others as they were."""
    draft = site.draft.edited(proposal.edits)

    def code(job: Job) -> str:
        return _code(replace(job, kernel=rebuilt(job.kernel, site.draft, draft)))

    found: dict[str, list[JobResult]] = {}
    for result in after.jobs:
        found.setdefault(_code(result.job), []).append(result)
    for job in proposal.jobs:
        if not _same_launch(job, found.get(code(job), [])):
            reason = "the edited text does not launch the kernel as it was tried"
            raise Unfixable(reason, job.kernel.declared)
    others = [each for each in before.jobs if each not in site.results]
    for result in others:
        same = _same_launch(result.job, found.get(code(result.job), []))
        if same is None:
            raise Unfixable(f"the edit would also change {result.name}", result.job.kernel.declared)
        require_no_worse([result], [same], limit)
    # A capture merges launches that compile alike, so changing one may uncover another.
    uncovered = site.jobs if len(proposal.jobs) == len(site.jobs) else []
    expected = [*proposal.jobs, *uncovered, *(each.job for each in others)]
    if found.keys() - set(map(code, expected)):
        raise Unfixable("the edited text sets up other jobs than were tried", site.kernel.declared)


def _code(job: Job) -> str:
    return digest(text_of(job.kernel), job.target, job.kernel.signature, job.config)


def _same_launch(job: Job, candidates: list[JobResult]) -> JobResult | None:
    """The job itself, or else a larger recorded launch that it has been merged into."""
    same = [each for each in candidates if each.job.grid == job.grid]
    larger = [
        each
        for each in candidates
        if job.kernel.recorded and each.job.kernel.args != job.kernel.args
        if math.prod(each.job.grid or ()) >= math.prod(job.grid or ())
    ]
    return next(iter(same + larger), None)


def require_same_notes(before: Report, after: Report) -> None:
    """Such as that a script stopped."""
    gained = Counter(x.rule for x in after.notes) - Counter(x.rule for x in before.notes)
    for note in after.notes:
        if note.rule in gained and note.reaches("warning"):
            raise Unfixable(f"after the change, {note.message}", note.location)


def _findings(results: Iterable[JobResult]) -> list[Finding]:
    return [finding for result in results for finding in result.findings]


def _counts(results: Iterable[JobResult]) -> Counter[str]:
    return Counter(finding.rule for finding in _findings(results))
