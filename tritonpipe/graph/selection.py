"""Running part of a pipeline."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from msgspec import Struct

from tritonpipe.graph.plan import Route
from tritonpipe.model.bundle import Value
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.rules import SCRIPT_STOPPED
from tritonpipe.model.target import Target


class Selection(Struct, frozen=True, kw_only=True):
    """Which jobs to run, and how much of each. What is left empty selects everything."""

    kernels: tuple[str, ...] = ()
    """Globs over the names of jobs and of their functions."""
    targets: tuple[str, ...] = ()
    where: dict[str, Value] = {}
    """Values that a job's config must have."""
    until: tuple[str, ...] = ()
    """Run these stages, those that they need, and the passes that read no others."""
    force: tuple[str, ...] = ()
    """Run these stages and all that follow, even if they are cached."""
    ir: dict[str, str] = {}
    """Files that stand in for stages' outputs."""

    def has_target(self, target: Target) -> bool:
        return not self.targets or target.matches(self.targets)

    def has_kernel(self, kernel: Kernel) -> bool:
        return not self.kernels or any(_is_called(kernel, pattern) for pattern in self.kernels)

    def has_job(self, job: Job) -> bool:
        return self.where.items() <= job.config.items()

    def check_kernels(self, kernels: Sequence[Kernel], notes: Iterable[Finding] = ()) -> None:
        """`notes` may tell that a script stopped before it came to the kernel."""
        for pattern in self.kernels:
            if not any(_is_called(kernel, pattern) for kernel in kernels):
                error = unknown("kernel", pattern, (kernel.name for kernel in kernels))
                if stop := next((note for note in notes if note.rule == SCRIPT_STOPPED), None):
                    message = f"no kernel '{pattern}' had been launched when {stop.message}"
                    error = InputError(message, stop.location, error.hint or stop.help)
                raise error

    def check_stages(self, names: Collection[str]) -> None:
        for name in (*self.until, *self.force, *self.ir):
            if name not in names:
                raise unknown("stage", name, names)

    def applied_to(self, route: Route) -> Route:
        """A target that has none of the named stages runs as it otherwise would."""
        if not self.until and not self.force:
            return route
        import networkx

        graph = route.graph
        ends = [name for name in self.until if name in graph]
        starts = [name for name in graph if name.partition(":")[0] in self.force]
        kept = set(ends).union(*(networkx.ancestors(graph, end) for end in ends))
        forced = set(starts).union(*(networkx.descendants(graph, start) for start in starts))
        actions = []
        for action in route.actions:
            reports_on_kept = action.produces is None and kept.issuperset(action.needs)
            runs = not ends or action.name in kept or reports_on_kept
            skip = action.skip if runs else f"--until {', '.join(ends)}"
            actions.append(replace(action, skip=skip, forced=action.name in forced))
        return Route(tuple(actions))


def _is_called(kernel: Kernel, pattern: str) -> bool:
    names = (kernel.name, kernel.bundle.name if kernel.bundle else kernel.name)
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)
