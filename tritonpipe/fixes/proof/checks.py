"""Compares the compiler's results before and after a proposal."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.pairs import Pair, function_key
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
    # Passes repeat a statement, and with it a finding that was there already.
    known = {(finding.rule, finding.message) for finding in _findings(before)}
    for finding in _findings(after):
        is_new = finding.rule in gained and (finding.rule, finding.message) not in known
        if is_new and finding.reaches(severity):
            raise Unfixable(f"the change would cause {finding.rule}: {finding.message}")


def require_as_proposed(site: Site, proposal: Proposal, pairs: list[Pair], limit: Severity) -> None:
    """The edited text must set up the jobs that were tried, and harm no other."""
    found = {_config(pair.after.job) for pair in pairs}
    for job in proposal.jobs:
        if _config(job) not in found:
            reason = "the edited source does not launch the kernel with the checked config"
            raise Unfixable(reason, job.kernel.declared)
    for pair in pairs:
        kernel = pair.before.job.kernel
        is_changed = pair.is_reconfigured or pair.before.job.options != pair.after.job.options
        if is_changed and function_key(kernel) != function_key(site.kernel):
            raise Unfixable(f"the edit would also change {kernel.name}", kernel.declared)
        if not any(pair.before.result is result for result in site.results):
            require_no_worse([pair.before.result], [pair.after.result], limit)


def _config(job: Job) -> str:
    return digest(function_key(job.kernel), job.target, job.kernel.signature, job.config)


def results_of(site: Site, pairs: list[Pair]) -> tuple[list[JobResult], list[JobResult]]:
    """The site's results, and beside each the result that replaces it."""
    own = {id(result) for result in site.results}
    both = {
        (id(pair.before.result), id(pair.after.result)): pair
        for pair in pairs
        if id(pair.before.result) in own
    }.values()
    return [pair.before.result for pair in both], [pair.after.result for pair in both]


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
