"""Makes a kernel loop over the programs of its grid, so that a grid of any size can be launched."""

import re
from collections.abc import Iterator

from tritonpipe.fixes.analysis.callers import launch_calls
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.bundles import text_of
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.rewrites.programs.hazards import require_any_order
from tritonpipe.fixes.rewrites.programs.host import Cores, Grids
from tritonpipe.fixes.rewrites.programs.kernel import looped

_MAX_PROGRAMS = 2**31 - 2**16
"""The loop's counter has 32 bits, and ends up to one count of cores past the last program."""


def propose(site: Site) -> Iterator[Proposal]:
    """The kernel takes its old grid as arguments, so every launch of it is edited."""
    require_any_order(site)
    if not site.is_launched:
        reason = "a loop over programs needs the launch: run fix on the script that makes it"
        raise Unfixable(reason, site.kernel.declared)
    for launch in (launch for job in site.every_job for launch in job.launches):
        if (launch.programs or 0) > _MAX_PROGRAMS:
            reason = f"a loop with a 32-bit counter cannot count {launch.programs} programs"
            raise Unfixable(reason, launch.site or site.kernel.declared)
    grids, cores = Grids(site, launch_calls(site)), _cores(site)
    yield Proposal(
        f"loop over the grid's programs on {cores.number} cores",
        [looped(site.function, grids.axes, site.integers), *grids.edits(cores)],
        jobs=[],
        grid_arguments=tuple(axis.parameter for axis in grids.axes),
    )


def _cores(site: Site) -> Cores:
    """Those of the first target that refuses the grid."""
    target = next(
        result.target
        for result in site.results
        if any(finding.rule == "grid-limit" for finding in result.findings)
    )
    multiplies = re.search(r"\bdot(_scaled)?\(", text_of(site.kernel))
    if target.chip.vector_cores and not multiplies:
        return Cores("VECTOR_CORES", target.chip.vector_cores, str(target))
    return Cores("CORES", target.chip.cores, str(target))
