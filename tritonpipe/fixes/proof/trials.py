"""Compiles drafts and candidates through the cached graph, and writes nothing."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from tritonpipe.config.pipeline import Pipeline
from tritonpipe.execution.session import Session
from tritonpipe.fixes.analysis.sites import Proposal, Site
from tritonpipe.fixes.edits.bundles import rebuilt
from tritonpipe.fixes.edits.workspace import Draft
from tritonpipe.graph.plan import Plan
from tritonpipe.graph.selection import Selection
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.result import JobResult, Report

Loader = Callable[[Mapping[str, str]], Pipeline]
"""Reads the pipeline, with texts that stand in for some files."""


class Bench:
    def __init__(self, session: Session, load: Loader, selection: Selection) -> None:
        self.session = session
        self._load = load
        self._selection = selection
        self.pipeline = load({})

    def plan(self, draft: Draft) -> Plan:
        """Reads everything again from the draft's text. That runs a script, which is slow."""
        pipeline, unedited = self._load(draft.overlay), Draft(draft.originals)
        kernels = tuple(
            rebuilt(each, unedited, draft) if isinstance(each, Kernel) else each
            for each in pipeline.kernels
        )
        pipeline = replace(pipeline, kernels=kernels, overlay=draft.overlay)
        return self.session.plan(pipeline, self._selection)

    def run(self, draft: Draft) -> Report:
        return self.session.run(self.plan(draft))

    def try_out(self, site: Site, proposals: Sequence[Proposal]) -> list[list[JobResult]]:
        """What each proposal's jobs come to. That its edits set up those jobs is not checked."""
        batches = [[_kernel(job, site, each) for job in each.jobs] for each in proposals]
        kernels = [kernel for batch in batches for kernel in batch]
        if not kernels:
            return []
        # `ignore` comments are read from the text, where a rewrite has moved them.
        rewrites = [x for each in proposals if each.rewrites_body for x in each.edits]
        overlay = site.draft.edited(rewrites).overlay
        named = [replace(kernel, name=f"{kernel.name}#{at}") for at, kernel in enumerate(kernels)]
        results: dict[str, list[JobResult]] = {}
        pipeline = replace(self.pipeline, kernels=tuple(named), overlay=overlay)
        for result in self.session.run(pipeline).jobs:
            results.setdefault(result.name, []).append(result)
        in_order = (
            next(x for x in results[kernel.name] if x.job.toolchain == job.toolchain)
            for kernel, job in zip(named, (x for each in proposals for x in each.jobs), strict=True)
        )
        return [list(islice(in_order, len(batch))) for batch in batches]


def _kernel(job: Job, site: Site, proposal: Proposal) -> Kernel:
    kernel = job.kernel
    if proposal.rewrites_body:
        kernel = rebuilt(kernel, site.draft, site.draft.edited(proposal.edits))
    return replace(
        kernel,
        constexprs=job.constexprs,
        options=job.options,
        grid=job.grid,
        matrix={},
        exclude=(),
        targets=(str(job.target),),
    )
