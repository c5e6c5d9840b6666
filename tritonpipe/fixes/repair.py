"""Tries each kind of fix at each site until none applies, so a second run changes nothing."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tritonpipe.config.pipeline import Entry
from tritonpipe.fixes.analysis.sites import Proposal, Site, sites_of
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.edits.workspace import Draft, is_installed
from tritonpipe.fixes.outcome import Change, Fixes, Remaining
from tritonpipe.fixes.proof import checks, interpreter
from tritonpipe.fixes.proof.trials import Bench
from tritonpipe.fixes.rewrites import alignment, casts, integers, libdevice, limits, pruning
from tritonpipe.fixes.rewrites.migration import port
from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Related
from tritonpipe.model.result import Report


class _Fixer(NamedTuple):
    rules: tuple[str, ...]
    propose: Callable[[Site, Bench], Iterator[Proposal]]
    """Yields its best proposal first. It raises `Unfixable` to say why it has no more."""


# A rewrite may free enough memory to leave the sizes as they are, so those are searched last.
_FIXERS = (
    _Fixer(libdevice.RULES, libdevice.propose),
    _Fixer(casts.CHAIN_RULES, lambda site, _: casts.propose_shorter_chains(site)),
    _Fixer(casts.FP64_RULES, lambda site, _: casts.propose_fp32(site)),
    _Fixer(integers.RULES, integers.propose),
    _Fixer(alignment.RULES, alignment.propose),
    _Fixer(pruning.RULES, lambda site, _: pruning.propose(site)),
    _Fixer(limits.RULES, limits.propose),
)


class Repair:
    def __init__(self, bench: Bench, unsafe: bool) -> None:
        self._bench, self._unsafe = bench, unsafe
        self._draft = Draft()
        self._before = self._report = bench.run(self._draft)
        self._report.require_readable_sources()
        self._sites = sites_of(self._report, self._draft)
        self._changes: list[Change] = []
        self._tried: dict[tuple[int, _Fixer], Change | Unfixable | None] = {}
        """By the site's position: the change that was withheld, or why there is none."""
        self._outdated = False

    def run(self, migrate: bool) -> Fixes:
        unported = self._migrate() if migrate else []
        ported = tuple(self._draft.changed)
        self._round()
        # A change may have cleared the way for one that was refused before it.
        while self._outdated:
            self._round()
        withheld = tuple(each for each in self._tried.values() if isinstance(each, Change))
        changes, remaining = tuple(self._changes), tuple(self._remaining())
        return Fixes(
            self._before,
            self._report,
            changes,
            withheld,
            remaining,
            ported,
            tuple(unported),
            self._draft,
        )

    def _round(self) -> None:
        self._tried, self._outdated = {}, False
        while untried := self._untried():
            self._attempt(*untried)

    def _untried(self) -> tuple[int, _Fixer] | None:
        attempts = (
            (at, fixer)
            for at, site in enumerate(self._sites)
            for fixer in _FIXERS
            if (at, fixer) not in self._tried and site.findings(fixer.rules)
        )
        return next(attempts, None)

    def _attempt(self, at: int, fixer: _Fixer) -> None:
        """Makes the first proposal that holds. Failing that, it keeps the first reason."""
        site, refusals = self._sites[at], []
        try:
            for proposal in fixer.propose(site, self._bench):
                try:
                    self._take(at, fixer, proposal)
                    return
                except Unfixable as refusal:
                    # Why the block could not be proved free says more than a failed comparison.
                    refusals += [] if proposal.original else [refusal]
        except Unfixable as refusal:
            refusals.append(refusal)
        refusals.sort(key=lambda each: isinstance(each, checks.Ineffective))
        self._tried[at, fixer] = next(iter(refusals), None)

    def _take(self, at: int, fixer: _Fixer, proposal: Proposal) -> None:
        site = self._sites[at]
        change = self._proved(site, proposal, fixer)
        if change.unsafe and not self._unsafe:
            self._tried[at, fixer] = change
            return
        draft = self._draft.edited(proposal.edits)
        report, limit = self._reloaded(draft), checks.gravest(site.findings(change.rules))
        checks.require_as_proposed(self._report, site, proposal, report, limit)
        self._accept(draft, report)
        self._changes.append(change)

    def _proved(self, site: Site, proposal: Proposal, fixer: _Fixer) -> Change:
        (after,) = self._bench.try_out(site, [proposal])
        gone = checks.removed(site.results, after, fixer.rules)
        evidence, unsafe = "the kernel's text is unchanged", proposal.unsafe
        if proposal.rewrites_body or proposal.original:
            try:
                interpreter.compare(self._bench.session, site, proposal)
                close = "close to" if proposal.tolerance else "equal to"
                evidence = f"outputs are {close} the original's in Triton's interpreter"
            except interpreter.NotChecked as why:
                if proposal.original:
                    raise Unfixable(f"nothing shows the block to be free: {why}") from None
                evidence = f"not checked in Triton's interpreter: {why}"
                unsafe = unsafe or "its outputs were not checked"
        return Change(
            kernel=site.kernel.name,
            location=gone[0].location,
            rules=tuple(finding.rule for finding in gone),
            summary=proposal.summary,
            evidence=evidence,
            unsafe=unsafe,
            before=site.results,
            after=tuple(after),
        )

    def _reloaded(self, draft: Draft) -> Report:
        if draft.changed == self._draft.changed:
            raise Unfixable("the text already says what was tried")
        try:
            report = self._bench.run(draft)
        except InputError as error:
            raise Unfixable(f"after the change, {error.message}", error.location) from None
        checks.require_same_notes(self._report, report)
        return report

    def _accept(self, draft: Draft, report: Report) -> None:
        self._draft, self._report, self._sites = draft, report, sites_of(report, draft)
        self._outdated = bool(self._tried)

    def _migrate(self) -> list[Related]:
        pipeline = self._bench.pipeline
        if not any(target.backend == "ascend" for target in pipeline.targets):
            raise InputError("--migrate needs an Ascend target", hint="add --target Ascend910B3")
        paths = [each.source for each in pipeline.kernels if isinstance(each, Entry)]
        paths += [x.kernel.place_of("grid").file for x in self._sites if x.is_launched]
        scripts = [x for x in dict.fromkeys(paths) if x.endswith(".py") and not is_installed(x)]
        ports = [port(self._draft.source(path)) for path in scripts]
        draft = self._draft.edited(edit for each in ports for edit in each.edits)
        if draft.changed:
            self._accept(draft, self._reloaded(draft))
        return [left for path in scripts for left in port(draft.source(path)).unported]

    def _remaining(self) -> Iterator[Remaining]:
        for at, site in enumerate(self._sites):
            findings = (x for result in site.results for x in result.findings)
            for finding in {(x.location, x.rule): x for x in findings}.values():
                tried = [self._tried.get((at, x)) for x in _FIXERS if finding.rule in x.rules]
                if any(isinstance(x, Change) and finding.rule in x.rules for x in tried):
                    continue
                if why := next((x for x in tried if isinstance(x, Unfixable)), None):
                    yield Remaining(site.kernel.name, finding, why.message, why.location)
                elif finding.reaches("warning"):
                    yield Remaining(site.kernel.name, finding)
