"""The block sizes and options of a site that can change without changing its results."""

import dataclasses
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from msgspec.structs import replace

from tritonpipe.backends import backend_of
from tritonpipe.fixes.analysis.resizing import Resizable, block_names, loop_steps, resizable
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.source import Edit, Unfixable
from tritonpipe.fixes.rewrites.configs.editor import ConfigEditor, Override
from tritonpipe.model.kernel import Job
from tritonpipe.model.launch import largest

Values = dict[str, int]

_MIN_BLOCK = 16
_MAX_WARPS = 16


@dataclass(frozen=True)
class Candidate:
    """A site's jobs with some constexprs or options changed."""

    values: Values
    jobs: list[Job]
    edits: list[Edit]
    unsafe: str = ""


class SearchSpace:
    """`refusals` collects the reason for each block that could not be changed."""

    def __init__(self, site: Site, jobs: list[Job], editor: ConfigEditor | Unfixable) -> None:
        self._site, self._jobs, self._editor = site, jobs, editor
        self.refusals: list[Unfixable] = []
        self.blocks: dict[str, Resizable] = {}
        self.unproved: list[str] = []
        names = list(filter(str.isidentifier, block_names(site.workspace, jobs[0])))
        for name in names:
            try:
                self.blocks[name] = resizable(site, name)
            except Unfixable as refusal:
                self.refusals.append(refusal)
        for whole, sub_block in product(jobs[0].constexprs, names):
            if whole not in self.blocks and all(
                _splits_into(job, whole, sub_block) for job in jobs
            ):
                with suppress(Unfixable):
                    self.blocks[whole] = resizable(site, whole, sub_block)

    def allow_unproved(self) -> bool:
        """Adds the unproved blocks that a loop steps by, as in a sum. True if there are any."""
        steps = loop_steps(self._site.workspace, self._jobs[0])
        self.unproved = [name for name in steps if name not in self.blocks]
        self.blocks |= {name: Resizable(name, None, ()) for name in self.unproved}
        return bool(self.unproved)

    def value(self, name: str, values: Values) -> int:
        job = self._jobs[0]
        default = backend_of(job.target).option_defaults.get(name, 0)
        return values.get(name) or max(other.config.get(name) or default for other in self._jobs)

    def smaller(self, values: Values, spilling: bool) -> list[Values]:
        """Each single step that may ease a limit, the least costly first."""
        sizes = {
            name: self.value(name, values)
            for name, proof in self.blocks.items()
            if not proof.has_sub_blocks
        }
        steps = [
            {name: size // 2}
            for name, size in sorted(sizes.items(), key=lambda item: -item[1])
            if size % 2 == 0 and size > _MIN_BLOCK
        ]
        stages, warps = self.value("num_stages", values), self.value("num_warps", values)
        if backend_of(self._jobs[0].target).option_defaults:
            if stages > 1 and not spilling:
                # One stage turns pipelining off, which is the last resort.
                steps.insert(0 if stages > 2 else len(steps), {"num_stages": stages - 1})
            if warps < _MAX_WARPS and spilling:
                steps.insert(0, {"num_warps": warps * 2})
        taken = self._jobs[0].constexprs.keys() - self.blocks.keys()
        return [values | step for step in steps if taken.isdisjoint(step)]

    def larger(self, values: Values, grid: tuple[int, ...]) -> list[Values]:
        """Each single step that makes a grid smaller, that of its longest axis first."""
        lengths = {
            name: grid[proof.axis]
            for name, proof in self.blocks.items()
            if proof.axis is not None and proof.axis < len(grid) and grid[proof.axis] > 1
        }
        names = sorted(lengths, key=lambda name: -lengths[name])
        return [values | {name: self.value(name, values) * 2} for name in names]

    def candidate(self, values: Values) -> Candidate | None:
        """None if these values cannot be proved harmless, or cannot be written."""
        if not values:
            return Candidate({}, self._jobs, [])
        try:
            if isinstance(self._editor, Unfixable):
                raise self._editor
            changed = [self._changed(job, values) for job in self._jobs]
            overrides = [self._override(name, value) for name, value in values.items()]
            largest_job = max(
                self._jobs, key=lambda job: [job.config.get(name) or 0 for name in values]
            )
            after = changed[self._jobs.index(largest_job)][0]
            edits, assumed = self._editor.assign(overrides, largest_job, after)
        except Unfixable as refusal:
            self.refusals.append(refusal)
            return None
        # A launch is judged by its text. A pipeline's entry has no more than its numbers.
        unsafe = assumed if self._site.is_launched else max(stated for _, stated in changed)
        return Candidate(values, [job for job, _ in changed], edits, unsafe)

    def _override(self, name: str, value: int) -> Override:
        proof = self.blocks.get(name)
        return Override(name, value, proof.axis if proof else None, proof)

    def _changed(self, job: Job, values: Values) -> tuple[Job, str]:
        unsafe = ""
        for name, wanted in values.items():
            # Where the host computes a size, the jobs that are below the cap keep theirs.
            is_capped = wanted < self.value(name, {})
            value = min(wanted, job.config.get(name) or wanted) if is_capped else wanted
            if name in self.blocks:
                grid, assumption = _regridded(job, self.blocks[name], value)
                launch = dataclasses.replace(largest(job.launches), grid=grid)
                job = replace(job.with_only(launch), constexprs=job.constexprs | {name: value})
                unsafe = unsafe or assumption
            else:
                job = replace(job, options=job.options | {name: value})
        return job, unsafe


def _splits_into(job: Job, whole: str, sub_block: str) -> bool:
    size = job.constexprs[whole]
    return (
        whole != sub_block
        and type(size) is int
        and size > 0
        and size % job.constexprs[sub_block] == 0
    )


def _regridded(job: Job, proof: Resizable, new: int) -> tuple[tuple[int, ...] | None, str]:
    """The grid that reaches the same elements with a new block, and what it assumes."""
    if job.grid is None or proof.axis is None:
        return job.grid, ""
    old, grid = job.constexprs[proof.block], [*job.grid, 1, 1][: max(len(job.grid), proof.axis + 1)]
    reach = grid[proof.axis] * old
    known = job.args | job.constexprs
    known |= {name: 1 for name, kind in job.kernel.signature.items() if str(kind).endswith(":1")}
    extent = proof.extent(
        {name: value for name, value in known.items() if isinstance(value, int)}, new > old
    )
    assumption = ""
    if extent is None or not reach - old < extent <= reach:
        if reach % new:
            reason = (
                f"no mask keeps a {proof.block} of {new} from reaching further than this launch"
            )
            raise Unfixable(reason, job.kernel.declared)
        extent = reach
        assumption = (
            f"no mask ends the data, so sizes must be multiples of {new}" if old % new else ""
        )
    grid[proof.axis] = -(-extent // new)
    return tuple(grid), assumption
