"""Tries each kind of fix at each site until none applies, so a second run changes nothing."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from tritonpipe.backends import backend_of
from tritonpipe.fixes import ranking
from tritonpipe.fixes.analysis.sites import Site, sites_of
from tritonpipe.fixes.edits.bundles import text_of
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.outcome import Change, Fixes, Remaining
from tritonpipe.fixes.proof import checks
from tritonpipe.fixes.proof.claims import claims_of
from tritonpipe.fixes.proof.emulation import emulate
from tritonpipe.fixes.proof.pairs import pairs_of
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.fixes.rewrites import (
    alignment,
    casts,
    fp64,
    indexing,
    integers,
    libdevice,
    limits,
    pruning,
    restoring,
    widening,
)
from tritonpipe.fixes.rewrites.migration import DEVICE, port
from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Related
from tritonpipe.model.installed import is_installed
from tritonpipe.model.result import Report

_NOT_CHECKED = "its outputs were not checked"


class _Fixer(NamedTuple):
    rules: tuple[str, ...]
    propose: Callable[[Site, TrialRunner], Iterator[Proposal]]
    """Yields its best proposal first. It raises `Unfixable` to say why it has no more."""


# A rewrite may free enough memory to leave the sizes as they are, so those are searched last.
_FIXERS = (
    _Fixer(libdevice.RULES, libdevice.propose),
    _Fixer(restoring.RULES, lambda site, _: restoring.propose(site)),
    _Fixer(widening.RULES, lambda site, _: widening.propose(site)),
    _Fixer(casts.RULES, casts.propose),
    _Fixer(fp64.RULES, lambda site, _: fp64.propose(site)),
    _Fixer(indexing.RULES, lambda site, _: indexing.propose(site)),
    _Fixer(integers.RULES, lambda site, _: integers.propose(site)),
    _Fixer(alignment.RULES, lambda site, _: alignment.propose(site)),
    _Fixer(pruning.RULES, lambda site, _: pruning.propose(site)),
    _Fixer(limits.RULES, limits.propose),
)


class Repair:
    def __init__(self, runner: TrialRunner, unsafe: bool) -> None:
        self._runner, self._unsafe = runner, unsafe
        self._workspace = Workspace(scripts=tuple(map(os.path.realpath, runner.sources)))
        self._before = self._report = runner.run(self._workspace)
        self._report.require_readable_sources()
        self._sites = sites_of(self._report, self._workspace)
        self._changes: list[Change] = []
        self._tried: dict[tuple[int, _Fixer], Change | Unfixable | None] = {}
        """For each site's index and fixer: the change that was withheld, or why there is none."""
        self._withheld: dict[str, Change] = {}
        """Those that were proved, so that a later round need not prove them again."""
        self._outdated = False

    def run(self, migrate: bool) -> Fixes:
        unported = self._migrate() if migrate else []
        ported = tuple(self._workspace.changed)
        self._round()
        # Try again, since a change may make an earlier refusal fixable.
        while self._outdated:
            self._round()
        withheld = tuple(attempt for attempt in self._tried.values() if isinstance(attempt, Change))
        withheld += tuple(filter(None, map(self._keep_best_configs, range(len(self._sites)))))
        changes, remaining = tuple(self._changes), tuple(self._remaining())
        return Fixes(
            self._before,
            self._report,
            changes,
            withheld,
            remaining,
            ported,
            tuple(unported),
            self._workspace,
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
            if not _skip_reason(site)
        )
        return next(attempts, None)

    def _attempt(self, at: int, fixer: _Fixer) -> None:
        """Applies the first proposal that passes the checks, or else records the first refusal."""
        refusals: list[Unfixable] = []
        for proposal in _safe_first(fixer.propose(self._sites[at], self._runner), refusals):
            try:
                self._apply(at, fixer, proposal)
                return
            except Unfixable as refusal:
                # For a guess, the analysis gives a more useful reason than this.
                refusals += [] if proposal.is_guess else [refusal]
        refusals.sort(key=lambda refusal: isinstance(refusal, checks.Ineffective))
        self._tried[at, fixer] = next(iter(refusals), None)

    def _apply(self, at: int, fixer: _Fixer, proposal: Proposal) -> None:
        site = self._sites[at]
        jobs = [(text_of(job.kernel), job.config, job.grid, job.args) for job in site.jobs]
        key = repr((at, proposal.summary, [edit.text for edit in proposal.edits], jobs))
        if (known := self._withheld.get(key)) and (found := site.findings(known.rules)):
            self._tried[at, fixer] = replace(known, location=found[0].location)
            return
        workspace = self._workspace.edited(proposal.edits)
        change, report = self._prove(site, proposal, fixer.rules, workspace)
        if change.unsafe and not self._unsafe:
            self._tried[at, fixer] = self._withheld[key] = change
            return
        self._accept(workspace, report)
        self._changes.append(change)

    def _prove(
        self, site: Site, proposal: Proposal, rules: tuple[str, ...], workspace: Workspace
    ) -> tuple[Change, Report]:
        """The compiler comes first, since it refuses most and needs no run of the script."""
        before, after = list(site.results), []
        if proposal.jobs:
            (after,) = self._runner.try_out(site, [proposal])
            gone = checks.removed(before, after, rules)
        report = self._reloaded(workspace)
        pairs = pairs_of(self._report, report, proposal.grid_arguments)
        if not proposal.jobs:
            before, after = checks.results_of(site, pairs)
            gone = checks.removed(before, after, rules)
        checks.require_as_proposed(site, proposal, pairs, checks.highest_severity(gone))
        evidence = emulate(self._runner.session, pairs, proposal)
        if proposal.is_guess and not evidence.is_complete:
            raise Unfixable("the emulator could not confirm the change")
        change = Change(
            kernel=site.kernel.name,
            location=gone[0].location,
            rules=tuple(finding.rule for finding in gone),
            summary=proposal.summary,
            claims=claims_of(evidence, pairs, proposal),
            unsafe=proposal.unsafe or ("" if evidence.is_complete else _NOT_CHECKED),
            before=tuple(before),
            after=tuple(after),
        )
        return change, report

    def _keep_best_configs(self, at: int) -> Change | None:
        """Gives the change if it is withheld. It answers no finding, so no fixer proposes it."""
        site = self._sites[at]
        if _skip_reason(site) or not (cut := ranking.propose(site, self._runner)):
            return None
        proposal, change = cut
        if not self._unsafe:
            return change
        with suppress(Unfixable):
            workspace = self._workspace.edited(proposal.edits)
            report = self._reloaded(workspace)
            checks.require_as_proposed(site, proposal, pairs_of(self._report, report, ()), "error")
            self._accept(workspace, report)
            self._changes.append(change)
        return None

    def _reloaded(self, workspace: Workspace) -> Report:
        if workspace.changed == self._workspace.changed:
            raise Unfixable("the change would leave the source as it is")
        try:
            report = self._runner.run(workspace)
        except InputError as error:
            raise Unfixable(f"after the change, {error.message}", error.location) from None
        checks.require_same_notes(self._report, report)
        return report

    def _accept(self, workspace: Workspace, report: Report) -> None:
        self._workspace, self._report, self._sites = workspace, report, sites_of(report, workspace)
        self._outdated = bool(self._tried)

    def _migrate(self) -> list[Related]:
        pipeline = self._runner.pipeline
        if not any(backend_of(target).runtime.device == DEVICE for target in pipeline.targets):
            raise InputError("--migrate needs an Ascend target", hint="add --target Ascend910B3")
        paths = self._runner.sources
        paths += [site.kernel.place_of("grid").file for site in self._sites if site.is_launched]
        scripts = [
            path
            for path in dict.fromkeys(paths)
            if path.endswith(".py") and not is_installed(os.path.realpath(path))
        ]
        ports = [port(self._workspace.source(path)) for path in scripts]
        workspace = self._workspace.edited(edit for ported in ports for edit in ported.edits)
        if workspace.changed:
            self._accept(workspace, self._reloaded(workspace))
        return [left for path in scripts for left in port(workspace.source(path)).unported]

    def _remaining(self) -> Iterator[Remaining]:
        for at, site in enumerate(self._sites):
            findings = (finding for result in site.results for finding in result.findings)
            for finding in {
                (finding.location, finding.rule): finding for finding in findings
            }.values():
                tried = [
                    self._tried.get((at, fixer)) for fixer in _FIXERS if finding.rule in fixer.rules
                ]
                if any(
                    isinstance(attempt, Change) and finding.rule in attempt.rules
                    for attempt in tried
                ):
                    continue
                if why := next(
                    (attempt for attempt in tried if isinstance(attempt, Unfixable)), None
                ):
                    yield Remaining(site.kernel.name, finding, why.message, why.location)
                elif finding.reaches("warning"):
                    yield Remaining(site.kernel.name, finding, _skip_reason(site))


def _skip_reason(site: Site) -> str:
    if site.kernel.generated_from is not None:
        return "torch.compile generates this kernel again on every run, so change the model"
    return "Gluon kernels are not rewritten" if site.kernel.is_gluon else ""


def _safe_first(proposals: Iterator[Proposal], refusals: list[Unfixable]) -> Iterator[Proposal]:
    """Adds to `refusals` why there are no more, after those of the proposals themselves."""
    unsafe, last = [], []
    try:
        for proposal in proposals:
            if proposal.unsafe:
                unsafe.append(proposal)
            else:
                yield proposal
    except Unfixable as refusal:
        last.append(refusal)
    yield from unsafe
    refusals += last
