"""Matches each launch of the edited text with the launch that it replaces."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.model.digest import digest
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.launch import Launch
from tritonpipe.model.result import JobResult, Report


class Launched(NamedTuple):
    result: JobResult
    launch: Launch
    """An empty one for a job that states none."""

    @property
    def job(self) -> Job:
        return self.result.job


@dataclass(frozen=True)
class Pair:
    before: Launched
    after: Launched

    @property
    def is_reconfigured(self) -> bool:
        """Whether the host now gives it other constexprs or another grid."""
        before, after = self.before, self.after
        return (before.job.constexprs, before.launch.grid) != (
            after.job.constexprs,
            after.launch.grid,
        )

    @property
    def is_touched(self) -> bool:
        """Whether it may compute something else. Options such as `num_warps` cannot do that."""
        return self.is_reconfigured or _code(self.before.job.kernel) != _code(self.after.job.kernel)


def pairs_of(before: Report, after: Report, added: tuple[str, ...] = ()) -> list[Pair]:
    """Raises `Unfixable` if the edit changed a launch's tensors, or its scalars but for `added`."""
    old, new = _by_arguments(before, added), _by_arguments(after, added)
    # Of very many launches only the extremes are kept, and an edit may change which those are.
    sampled = {
        function_key(result.job.kernel)
        for result in (*before.jobs, *after.jobs)
        if result.job.kernel.omitted_launches
    }
    for key, group in (old | new).items():
        kernel = group[0].job.kernel
        if (key not in old or key not in new) and function_key(kernel) not in sampled:
            reason = f"the edit would change the arguments that {kernel.name} gets"
            raise Unfixable(reason, group[0].launch.site or kernel.declared)
    return [pair for key in old if key in new for pair in _matched(old[key], new[key])]


def function_key(kernel: Kernel) -> tuple[str, str]:
    """What all the jobs of one function share, before and after an edit."""
    return kernel.location.file, kernel.bundle.name if kernel.bundle else kernel.name


def _by_arguments(report: Report, added: tuple[str, ...]) -> dict[Hashable, list[Launched]]:
    groups: dict[Hashable, list[Launched]] = {}
    for result in report.jobs:
        job = result.job
        types = [(name, kind) for name, kind in job.kernel.signature.items() if name not in added]
        for launch in job.launches or [Launch()]:
            scalars = [(name, value) for name, value in launch.args.items() if name not in added]
            given = repr((types, scalars, launch.tensors))
            key = (function_key(job.kernel), job.name, job.target, job.toolchain, given)
            groups.setdefault(key, []).append(Launched(result, launch))
    return groups


def _matched(old: list[Launched], new: list[Launched]) -> Iterator[Pair]:
    """Several launches have the same arguments where they differ in their configs or lines."""
    unmatched = dict(enumerate(old))
    for after in sorted(new, key=lambda after: min(_distance(before, after) for before in old)):
        choices = unmatched or dict(enumerate(old))
        at = min(choices, key=lambda at: _distance(old[at], after))
        unmatched.pop(at, None)
        yield Pair(old[at], after)
    for before in unmatched.values():
        # One of several configs may be dropped. Any other launch has become equal to another.
        if not (before.job.cell or before.job.kernel.autotune_groups):
            yield Pair(before, min(new, key=lambda after: _distance(before, after)))


def _distance(before: Launched, after: Launched) -> tuple[int, bool, int]:
    old, new = before.job.config, after.job.config
    changed = sum(old.get(name) != new.get(name) for name in old | new)
    lines = [launch.site.line if launch.site else 0 for launch in (before.launch, after.launch)]
    return changed, before.launch.grid != after.launch.grid, abs(lines[0] - lines[1])


def _code(kernel: Kernel) -> str:
    """A digest of its functions and constants, wherever in their files they stand."""
    definitions = kernel.bundle.definitions if kernel.bundle else {}
    return digest([definition | {"line": 0} for definition in definitions.values()])
