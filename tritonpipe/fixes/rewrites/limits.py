"""Searches, with the compiler, for a config or a sub-block size that meets a chip's limits."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tritonpipe.fixes.analysis.independence import independent
from tritonpipe.fixes.analysis.resizing import block_names
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.bundles import text_of
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.fixes.rewrites import programs
from tritonpipe.fixes.rewrites.configs import editor_for
from tritonpipe.fixes.rewrites.pruning import LIMITS, config_of
from tritonpipe.fixes.rewrites.rows.blocks import blocks_of
from tritonpipe.fixes.rewrites.rows.passes import split
from tritonpipe.fixes.rewrites.search_space import Candidate, SearchSpace, Values
from tritonpipe.fixes.rewrites.tiling import tile
from tritonpipe.model.kernel import Job
from tritonpipe.model.result import JobResult

RULES = (*LIMITS, "multi-buffer-disabled", "register-spill")
_MAX_STEPS = 16
_FINAL_BLOCK = 32768
_ONLY_EMULATED = "only the sizes that were emulated show that no result depends on the block"
_NO_BLOCK = "no constexpr parameter is the size of a block that the grid counts"


class _Excess(NamedTuple):
    """How far jobs exceed their limits. A hard limit stops a launch, and a soft one slows it."""

    hard: float
    soft: float


class _Trial(NamedTuple):
    proposal: Proposal
    values: Values
    excess: _Excess


def propose(site: Site, runner: TrialRunner) -> Iterator[Proposal]:
    if not any("grid" in finding.data for finding in site.findings(["grid-limit"])):
        yield from _searched(site, runner)
        return
    refusals = []
    ways = [_searched(site, runner), programs.propose(site)]
    for proposals in ways if _is_larger_block_final(site) else reversed(ways):
        try:
            yield from proposals
        except Unfixable as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]


def _is_larger_block_final(site: Site) -> bool:
    """Whether the block that meets the grid limit would meet it at any size that 32 bits index."""
    if not site.is_launched:
        return True
    grid, limit = _largest_grid(site.jobs)
    sizes = (size for job in site.jobs for size in job.args.values() if type(size) is int)
    is_one_axis = bool(grid) and max(grid) == math.prod(grid)
    return is_one_axis and max(sizes, default=0) > max(limit * _FINAL_BLOCK // 2, max(grid))


def _searched(site: Site, runner: TrialRunner) -> Iterator[Proposal]:
    editor = editor_for(site)
    tuned = [] if isinstance(editor, Unfixable) else editor.tuned
    configs: dict[object, list[JobResult]] = {}
    for result in site.results:
        configs.setdefault(config_of(result.job, tuned), []).append(result)
    best = min(configs.values(), key=_excess)
    if len(configs) > 1 and not _excess(best).hard:
        raise Unfixable("another config fits, and the autotuner will choose the fastest")
    search = _Search(site, runner, SearchSpace(site, [result.job for result in best], editor))
    yield from search.proposals(must_fit=bool(_excess(best).hard))


class _Search:
    def __init__(self, site: Site, runner: TrialRunner, space: SearchSpace) -> None:
        self._site, self._runner, self._space = site, runner, space
        # The order of a sum along another axis may change with the shape of its tensor.
        self._adds_up = bool(
            re.search(r"(sum|softmax|dot|dot_scaled|reduce|atomic_add)\(", text_of(site.kernel))
        )

    def proposals(self, must_fit: bool) -> Iterator[Proposal]:
        """A change of config if that is enough, and otherwise a loop over sub-blocks."""
        start = self._within_grid_limit()
        (first,) = self._resized([start.values])
        yield from self._smaller_configs(first, must_fit)
        refusals = self._space.refusals
        for block in block_names(self._site.workspace, start.jobs[0]) if must_fit else ():
            try:
                yield from self._tilings(start, first, block)
            except Unfixable as refusal:
                refusals.insert(0, refusal)
        blocks = blocks_of(self._site.function, start.jobs) if must_fit else {}
        own: list[Unfixable] = []
        for block, whole in blocks.items():
            try:
                yield from self._passes(start, first, block, whole)
            except Unfixable as refusal:
                own.append(refusal)
        # Passes can do all that one loop can, so their refusal for the longest block comes first.
        refusals[:0] = own[:1]
        if must_fit and self._space.allow_unproved():
            yield from self._smaller_configs(first, must_fit)
        raise refusals[0] if refusals else Unfixable("no size or option that was tried is enough")

    def _smaller_configs(self, first: _Trial, must_fit: bool) -> Iterator[Proposal]:
        found = _descend(first, lambda trial: self._resized(self._smaller(trial)))
        if found.values and not (found.excess.hard if must_fit else any(found.excess)):
            yield found.proposal

    def _within_grid_limit(self) -> Candidate:
        candidate = self._space.candidate({})
        grid, limit = _largest_grid(self._site.jobs)
        is_limited = bool(self._site.findings(["grid-limit"]))
        if is_limited and math.prod(grid) <= limit:
            raise Unfixable("a larger block helps only where a grid has too many programs in all")
        while (
            candidate and is_limited and math.prod(grid := _largest_grid(candidate.jobs)[0]) > limit
        ):
            steps = map(self._space.candidate, self._space.larger(candidate.values, grid))
            candidate = next(filter(None, steps), None)
        if candidate is None:
            refusals = self._space.refusals
            raise refusals[-1] if refusals else Unfixable(_NO_BLOCK)
        return candidate

    def _smaller(self, trial: _Trial) -> list[Values]:
        return self._space.smaller(trial.values, spilling=not trial.excess.hard)

    def _resized(self, choices: list[Values]) -> list[_Trial]:
        candidates = list(filter(None, map(self._space.candidate, choices)))
        proposals = list(map(self._proposal, candidates))
        results = self._runner.try_out(self._site, proposals)
        return [
            _Trial(proposal, candidate.values, _excess(own))
            for proposal, candidate, own in zip(proposals, candidates, results, strict=True)
        ]

    def _proposal(self, candidate: Candidate) -> Proposal:
        is_guess = any(name in candidate.values for name in self._space.unproved)
        return Proposal(
            self._describe(candidate.values),
            candidate.edits,
            candidate.jobs,
            _ONLY_EMULATED if is_guess else candidate.unsafe,
            rewrites_body=False,
            reorders=is_guess or self._adds_up,
            is_guess=is_guess,
        )

    def _describe(self, values: Values) -> str:
        changes = (
            f"{name} from {self._space.value(name, {})} to {new}" for name, new in values.items()
        )
        return "change " + " and ".join(changes)

    def _tilings(self, start: Candidate, untiled: _Trial, block: str) -> Iterator[Proposal]:
        site = self._site
        trace = independent(site, block)
        whole = int(block) if block.isdigit() else self._space.value(block, start.values)

        def tiled(size: int) -> Proposal:
            edits = tile(site.function, trace, block, size)
            summary = f"loop over {block} in sub-blocks of {size}"
            return Proposal(summary, edits, start.jobs, reorders=self._adds_up)

        return self._sub_blocks(start, untiled, whole, whole * 2, tiled)

    def _passes(
        self, start: Candidate, untiled: _Trial, block: str, whole: int
    ) -> Iterator[Proposal]:
        site = self._site
        passes = split(site.workspace, site.function, block, site.every_job)
        # The size is chosen once, so it must also suit the kernel's other launches.
        others = [result.job for result in site.siblings if 0 < _excess_of(result).hard < math.inf]

        def rewritten(size: int) -> Proposal:
            summary, edits, jobs = passes.summary(size), passes.edits(size), [*start.jobs, *others]
            return Proposal(summary, edits, jobs, reorders=self._adds_up)

        yield from self._sub_blocks(start, untiled, whole, whole // 2, rewritten)
        raise Unfixable(f"passes over sub-blocks of {block} do not make it fit")

    def _sub_blocks(
        self,
        start: Candidate,
        untiled: _Trial,
        whole: int,
        room: int,
        rewrite: Callable[[int], Proposal],
    ) -> Iterator[Proposal]:
        """Halves the size until it fits. `room` over the excess is the first size worth a try."""
        also = f", and {self._describe(start.values)}" if start.values else ""

        def halved(trial: _Trial) -> list[_Trial]:
            size, odd = divmod(trial.values.get("", whole), 2)
            while not odd and size % 2 == 0 and size * trial.excess.hard > room:
                size //= 2
            if odd:
                return []
            own = rewrite(size)
            edits = [*start.edits, *own.edits]
            proposal = replace(own, summary=own.summary + also, edits=edits, unsafe=start.unsafe)
            (results,) = self._runner.try_out(self._site, [proposal])
            for error in (
                finding
                for result in results
                for finding in result.findings
                if finding.rule == "compile-error"
            ):
                raise Unfixable(f"a loop over sub-blocks does not compile: {error.message}")
            # Keep the other configs, unless the grid limit forced a new one.
            proposal = replace(proposal, jobs=start.jobs if also else self._site.jobs)
            return [_Trial(proposal, {"": size}, _excess(results))]

        found = _descend(untiled, halved)
        if not found.excess.hard and found is not untiled:
            yield found.proposal


def _descend(start: _Trial, neighbours: Callable[[_Trial], list[_Trial]]) -> _Trial:
    """Greedy search for a trial within all limits, or else within the hard ones, or the best."""
    path = [start]
    while any(path[-1].excess) and len(path) <= _MAX_STEPS:
        better = [trial for trial in neighbours(path[-1]) if trial.excess < path[-1].excess]
        if not better:
            return next((trial for trial in path if not trial.excess.hard), path[-1])
        fitting = (
            [trial for trial in better if not trial.excess.hard] if path[-1].excess.hard else []
        )
        path.append(fitting[0] if fitting else min(better, key=lambda trial: trial.excess))
    return path[-1]


def _largest_grid(jobs: Sequence[Job]) -> tuple[tuple[int, ...], int]:
    """Of the targets that limit the product of a grid's axes, and that limit."""
    limits = ((job.grid, job.target.chip.max_programs) for job in jobs)
    limited = [(grid, limit) for grid, limit in limits if grid and limit]
    return max(limited, key=lambda both: math.prod(both[0]), default=((), 1))


def _excess(results: Sequence[JobResult]) -> _Excess:
    return max(map(_excess_of, results))


def _excess_of(result: JobResult) -> _Excess:
    rules, metrics = {finding.rule for finding in result.findings}, result.metrics
    limits = {name: metrics.get(f"{name}_limit_bytes") for name in ("ub", "l1", "l0c")}
    limits["shared"] = result.target.chip.shared_bytes
    fullness = max(metrics.get(f"{name}_bytes", 0) / (limits[name] or math.inf) for name in limits)
    if "compile-error" in rules or "grid-limit" in rules:
        return _Excess(math.inf, fullness)
    if not rules.isdisjoint(LIMITS):
        return _Excess(max(fullness, 1), 0)
    if "register-spill" in rules:
        return _Excess(0, metrics["spill_bytes"])
    return _Excess(0, fullness if "multi-buffer-disabled" in rules else 0)
