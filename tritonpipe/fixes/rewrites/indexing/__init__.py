"""Index arithmetic that computes the same for every launch, in a form that is cheaper to run."""

from collections.abc import Iterator

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.rewrites.indexing.comparisons import narrowed
from tritonpipe.fixes.rewrites.indexing.wraps import masked

RULES = ("discrete-access", "scalarized-loop", "wide-index-division")


def propose(site: Site) -> Iterator[Proposal]:
    yield from narrowed(site)
    yield from masked(site)
