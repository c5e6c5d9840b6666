"""Compiles edited sources and proposals through the cached graph, and writes nothing."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from tritonpipe.config.pipeline import Entry, Pipeline
from tritonpipe.execution.session import Session
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.bundles import rebuilt
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.graph.plan import Plan
from tritonpipe.graph.selection import Selection
from tritonpipe.model.kernel import Job, Kernel, StatedLaunch
from tritonpipe.model.result import JobResult, Report

Loader = Callable[[Mapping[str, str]], Pipeline]
"""Reads the pipeline, with texts that stand in for some files."""


class TrialRunner:
    def __init__(self, session: Session, load: Loader, selection: Selection) -> None:
        self.session = session
        self._load = load
        self._selection = selection
        self.pipeline = load({})

    @property
    def sources(self) -> list[str]:
        """The files that the user named, on the command line or in the pipeline."""
        return [entry.source for entry in self.pipeline.kernels if isinstance(entry, Entry)]

    def plan(self, workspace: Workspace) -> Plan:
        """Reads everything again from the workspace's text. That runs a script, which is slow."""
        pipeline, unedited = self._load(workspace.overlay), Workspace(workspace.originals)
        kernels = tuple(
            rebuilt(entry, unedited, workspace) if isinstance(entry, Kernel) else entry
            for entry in pipeline.kernels
        )
        pipeline = replace(pipeline, kernels=kernels, overlay=workspace.overlay)
        return self.session.plan(pipeline, self._selection)

    def run(self, workspace: Workspace) -> Report:
        return self.session.run(self.plan(workspace))

    def try_out(self, site: Site, proposals: Sequence[Proposal]) -> list[list[JobResult]]:
        """Compiles each proposal's jobs. It does not check that the edits produce those jobs."""
        batches = [
            [_kernel(job, site, proposal) for job in proposal.jobs] for proposal in proposals
        ]
        kernels = [kernel for batch in batches for kernel in batch]
        if not kernels:
            return []
        # `ignore` comments are read from the text, where a rewrite has moved them.
        rewrites = [
            edit for proposal in proposals if proposal.rewrites_body for edit in proposal.edits
        ]
        overlay = site.workspace.edited(rewrites).overlay
        named = [replace(kernel, name=f"{kernel.name}#{at}") for at, kernel in enumerate(kernels)]
        results: dict[str, list[JobResult]] = {}
        pipeline = replace(self.pipeline, kernels=tuple(named), overlay=overlay)
        for result in self.session.run(pipeline).jobs:
            results.setdefault(result.name, []).append(result)
        in_order = (
            next(result for result in results[kernel.name] if result.job.toolchain == job.toolchain)
            for kernel, job in zip(
                named, (job for proposal in proposals for job in proposal.jobs), strict=True
            )
        )
        return [list(islice(in_order, len(batch))) for batch in batches]


def _kernel(job: Job, site: Site, proposal: Proposal) -> Kernel:
    kernel = job.kernel
    if proposal.rewrites_body:
        kernel = rebuilt(kernel, site.workspace, site.workspace.edited(proposal.edits))
    return replace(
        kernel,
        constexprs=job.constexprs,
        options=job.options,
        grid=job.grid,
        launches=tuple(map(StatedLaunch.of, job.launches)),
        matrix={},
        exclude=(),
        targets=(str(job.target),),
    )
