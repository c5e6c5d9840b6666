"""The settings of a site that can be changed with no change to its results."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from msgspec.structs import replace

from tritonpipe.fixes.analysis.independence import Resizable, block_names, loop_steps, resizable
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.source import Edit, Unfixable
from tritonpipe.fixes.rewrites.configs.editor import Setting, Setup
from tritonpipe.model.kernel import Job

Values = dict[str, int]

_DEFAULTS = {"cuda": {"num_warps": 4, "num_stages": 3}, "hip": {"num_warps": 4, "num_stages": 2}}
_LEAST_BLOCK = 16
_MOST_WARPS = 16


@dataclass(frozen=True)
class Variant:
    """A site's jobs with some settings changed."""

    values: Values
    jobs: list[Job]
    edits: list[Edit]
    unsafe: str = ""


class Knobs:
    """`refusals` gathers why each block that was wanted could not be changed."""

    def __init__(self, site: Site, jobs: list[Job], setup: Setup | Unfixable) -> None:
        self._site, self._jobs, self._setup = site, jobs, setup
        self.refusals: list[Unfixable] = []
        self.blocks: dict[str, Resizable] = {}
        self.unproved: list[str] = []
        names = list(filter(str.isidentifier, block_names(site.draft, jobs[0])))
        for name in names:
            try:
                self.blocks[name] = resizable(site, name)
            except Unfixable as refusal:
                self.refusals.append(refusal)
        for whole, part in product(jobs[0].constexprs, names):
            if whole not in self.blocks and all(_splits_into(job, whole, part) for job in jobs):
                with suppress(Unfixable):
                    self.blocks[whole] = resizable(site, whole, part)

    def loosen(self) -> bool:
        """Also frees the blocks that a loop steps by, as in a sum. Says whether there are any."""
        steps = loop_steps(self._site.draft, self._jobs[0])
        self.unproved = [name for name in steps if name not in self.blocks]
        self.blocks |= {name: Resizable(name, None, ()) for name in self.unproved}
        return bool(self.unproved)

    def value(self, name: str, values: Values) -> int:
        job = self._jobs[0]
        default = _DEFAULTS.get(job.target.backend, {}).get(name, 0)
        return values.get(name) or max(each.config.get(name) or default for each in self._jobs)

    def smaller(self, values: Values, spilling: bool) -> list[Values]:
        """Each single step that may ease a limit, the least costly first."""
        sizes = {
            name: self.value(name, values) for name, x in self.blocks.items() if not x.in_parts
        }
        steps = [
            {name: size // 2}
            for name, size in sorted(sizes.items(), key=lambda each: -each[1])
            if size % 2 == 0 and size > _LEAST_BLOCK
        ]
        stages, warps = self.value("num_stages", values), self.value("num_warps", values)
        if self._jobs[0].target.backend in _DEFAULTS:
            if stages > 1 and not spilling:
                # One stage turns pipelining off, which is the last resort.
                steps.insert(0 if stages > 2 else len(steps), {"num_stages": stages - 1})
            if warps < _MOST_WARPS and spilling:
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

    def variant(self, values: Values) -> Variant | None:
        """None if these values cannot be proved harmless, or cannot be written."""
        if not values:
            return Variant({}, self._jobs, [])
        try:
            if isinstance(self._setup, Unfixable):
                raise self._setup
            changed = [self._changed(job, values) for job in self._jobs]
            axes = {name: proof.axis for name, proof in self.blocks.items()}
            settings = [Setting(name, value, axes.get(name)) for name, value in values.items()]
            edits, assumed = self._setup.assign(settings, self._jobs[0], changed[0][0])
        except Unfixable as refusal:
            self.refusals.append(refusal)
            return None
        unsafe = max(doubt for _, doubt in changed) or assumed
        return Variant(values, [job for job, _ in changed], edits, unsafe)

    def require_harmless(self, values: Values, jobs: list[Job]) -> None:
        for job in jobs:
            self._changed(job, values)

    def _changed(self, job: Job, values: Values) -> tuple[Job, str]:
        unsafe = ""
        for name, value in values.items():
            if name in self.blocks:
                grid, doubt = _regridded(job, self.blocks[name], value)
                job = replace(job, constexprs=job.constexprs | {name: value}, grid=grid)
                unsafe = unsafe or doubt
            else:
                job = replace(job, options=job.options | {name: value})
        return job, unsafe


def _splits_into(job: Job, whole: str, part: str) -> bool:
    size = job.constexprs[whole]
    return whole != part and type(size) is int and size > 0 and size % job.constexprs[part] == 0


def _regridded(job: Job, proof: Resizable, new: int) -> tuple[tuple[int, ...] | None, str]:
    """The grid that reaches the same elements with a new block, and any doubt about it."""
    if job.grid is None or proof.axis is None:
        return job.grid, ""
    old, grid = job.constexprs[proof.block], [*job.grid, 1, 1][: max(len(job.grid), proof.axis + 1)]
    reach = grid[proof.axis] * old
    known = job.kernel.args | job.constexprs
    known |= {name: 1 for name, kind in job.kernel.signature.items() if str(kind).endswith(":1")}
    extent = proof.extent({name: x for name, x in known.items() if isinstance(x, int)}, new > old)
    doubt = ""
    if extent is None or not reach - old < extent <= reach:
        if reach % new:
            reason = (
                f"no mask keeps a {proof.block} of {new} from reaching further than this launch"
            )
            raise Unfixable(reason, job.kernel.declared)
        extent = reach
        doubt = f"no mask ends the data, so sizes must be multiples of {new}" if old % new else ""
    grid[proof.axis] = -(-extent // new)
    return tuple(grid), doubt
