"""Searches, with the compiler, for settings or sub-blocks that meet a chip's limits."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tritonpipe.fixes.analysis.independence import block_names, independent
from tritonpipe.fixes.analysis.sites import Proposal, Site
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.trials import Bench
from tritonpipe.fixes.rewrites.launch_sizes import every_job
from tritonpipe.fixes.rewrites.pruning import LIMITS, config_of, setup_of
from tritonpipe.fixes.rewrites.search_space import Knobs, Values, Variant
from tritonpipe.fixes.rewrites.tiling import tile
from tritonpipe.model.gpu_limits import shared_memory_limit
from tritonpipe.model.kernel import Job
from tritonpipe.model.result import JobResult

RULES = (*LIMITS, "multi-buffer-disabled", "register-spill")
_REORDERING_TOLERANCE = 1e-3
_MOST_STEPS = 16
_NO_BLOCK = "no constexpr parameter is the size of a block that the grid counts"


class _Strain(NamedTuple):
    """How far jobs are from their limits. Less is better, and zero is within them."""

    hard: float
    soft: float


class _Trial(NamedTuple):
    proposal: Proposal
    values: Values
    strain: _Strain


def propose(site: Site, bench: Bench) -> Iterator[Proposal]:
    setup = setup_of(site)
    tuned = [] if isinstance(setup, Unfixable) else setup.tuned
    configs: dict[object, list[JobResult]] = {}
    for result in site.results:
        configs.setdefault(config_of(result.job, tuned), []).append(result)
    best = min(configs.values(), key=_strain)
    if len(configs) > 1 and not _strain(best).hard:
        raise Unfixable("another config fits, and an autotuner weighs this cost for itself")
    search = _Search(site, bench, Knobs(site, [result.job for result in best], setup))
    yield from search.proposals(must_fit=bool(_strain(best).hard))


class _Search:
    def __init__(self, site: Site, bench: Bench, knobs: Knobs) -> None:
        self._site, self._bench, self._knobs = site, bench, knobs

    def proposals(self, must_fit: bool) -> Iterator[Proposal]:
        """A change of settings if one will do, and failing that a loop over sub-blocks."""
        start = self._within_grid_limit()
        if start.unsafe:
            self._knobs.require_harmless(start.values, every_job(self._site, self._bench))
        (first,) = self._resized([start.values])
        yield from self._shrinkings(first, must_fit)
        refusals = self._knobs.refusals
        for block in block_names(self._site.draft, start.jobs[0]) if must_fit else ():
            try:
                yield from self._tilings(start, first, block)
            except Unfixable as refusal:
                refusals.insert(0, refusal)
        if must_fit and self._knobs.loosen():
            yield from self._shrinkings(first, must_fit)
        raise refusals[0] if refusals else Unfixable("no size or option that was tried is enough")

    def _shrinkings(self, first: _Trial, must_fit: bool) -> Iterator[Proposal]:
        found = _descend(first, lambda trial: self._resized(self._smaller(trial)))
        if found.values and not (found.strain.hard if must_fit else any(found.strain)):
            yield found.proposal

    def _within_grid_limit(self) -> Variant:
        variant = self._knobs.variant({})
        limits = [each.data["limit"] for each in self._site.findings(["grid-limit"])]
        while variant and limits and math.prod(grid := _largest_grid(variant.jobs)) > limits[0]:
            steps = map(self._knobs.variant, self._knobs.larger(variant.values, grid))
            variant = next(filter(None, steps), None)
        if variant is None:
            refusals = self._knobs.refusals
            raise refusals[-1] if refusals else Unfixable(_NO_BLOCK)
        return variant

    def _smaller(self, trial: _Trial) -> list[Values]:
        return self._knobs.smaller(trial.values, spilling=not trial.strain.hard)

    def _resized(self, choices: list[Values]) -> list[_Trial]:
        variants = list(filter(None, map(self._knobs.variant, choices)))
        proposals = list(map(self._proposal, variants))
        results = self._bench.try_out(self._site, proposals)
        return [
            _Trial(proposal, variant.values, _strain(own))
            for proposal, variant, own in zip(proposals, variants, results, strict=True)
        ]

    def _proposal(self, variant: Variant) -> Proposal:
        knobs = self._knobs
        original = {
            name: knobs.value(name, {}) for name in knobs.unproved if name in variant.values
        }
        return Proposal(
            self._describe(variant.values),
            variant.edits,
            variant.jobs,
            "its loop adds things up in another order" if original else variant.unsafe,
            rewrites_body=False,
            tolerance=_REORDERING_TOLERANCE,
            original=original,
        )

    def _describe(self, values: Values) -> str:
        changes = (f"{x} from {self._knobs.value(x, {})} to {new}" for x, new in values.items())
        return "change " + " and ".join(changes)

    def _tilings(self, start: Variant, untiled: _Trial, block: str) -> Iterator[Proposal]:
        site = self._site
        trace = independent(site, block)
        whole = int(block) if block.isdigit() else self._knobs.value(block, start.values)
        also = f", and {self._describe(start.values)}" if start.values else ""

        def halved(trial: _Trial) -> list[_Trial]:
            size, odd = divmod(trial.values.get("", whole), 2)
            while not odd and size % 2 == 0 and size * trial.strain.hard > whole * 2:
                size //= 2
            if odd:
                return []
            edits = [*start.edits, *tile(site.function, trace, block, size)]
            summary = f"loop over {block} in sub-blocks of {size}{also}"
            proposal = Proposal(summary, edits, start.jobs, start.unsafe)
            (results,) = self._bench.try_out(site, [proposal])
            for error in (
                x for each in results for x in each.findings if x.rule == "compile-error"
            ):
                raise Unfixable(f"a loop over sub-blocks does not compile: {error.message}")
            # Other configs stay, unless the grid has made new settings necessary.
            proposal = proposal if also else replace(proposal, jobs=site.jobs)
            return [_Trial(proposal, {"": size}, _strain(results))]

        found = _descend(untiled, halved)
        if not found.strain.hard and found is not untiled:
            yield found.proposal


def _descend(start: _Trial, neighbours: Callable[[_Trial], list[_Trial]]) -> _Trial:
    """The first trial with no strain, or else the first within the hard limits, or the last."""
    path = [start]
    while any(path[-1].strain) and len(path) <= _MOST_STEPS:
        better = [each for each in neighbours(path[-1]) if each.strain < path[-1].strain]
        if not better:
            return next((each for each in path if not each.strain.hard), path[-1])
        fitting = [each for each in better if not each.strain.hard] if path[-1].strain.hard else []
        path.append(fitting[0] if fitting else min(better, key=lambda each: each.strain))
    return path[-1]


def _largest_grid(jobs: Sequence[Job]) -> tuple[int, ...]:
    grids = [job.grid for job in jobs if job.grid and job.target.backend == "ascend"]
    return max(grids, key=math.prod, default=())


def _strain(results: Sequence[JobResult]) -> _Strain:
    return max(map(_strain_of, results))


def _strain_of(result: JobResult) -> _Strain:
    rules, metrics = {finding.rule for finding in result.findings}, result.metrics
    limits = {name: metrics.get(f"{name}_limit_bytes") for name in ("ub", "l1", "l0c")}
    limits["shared"] = shared_memory_limit(result.target)
    fullness = max(metrics.get(f"{name}_bytes", 0) / (limits[name] or math.inf) for name in limits)
    if "compile-error" in rules or "grid-limit" in rules:
        return _Strain(math.inf, fullness)
    if not rules.isdisjoint(LIMITS):
        return _Strain(max(fullness, 1), 0)
    if "register-spill" in rules:
        return _Strain(0, metrics["spill_bytes"])
    return _Strain(0, fullness if "multi-buffer-disabled" in rules else 0)
