"""Tells the compiler that an argument is a multiple of something, where every launch agrees."""

import math
from collections.abc import Iterator

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.model.kernel import Job

RULES = ("unaligned-access",)
_WIDEST_USEFUL = 16


def propose(site: Site) -> Iterator[Proposal]:
    function = site.function
    reported = {
        name for finding in site.findings(RULES) for name in finding.data.get("arguments", ())
    }
    names = [name for name in function.parameters if name in reported]
    multiples = {name: _multiple(site.every_job, name) for name in names}
    if supported := {name: multiple for name, multiple in multiples.items() if multiple > 1}:
        # `tl.multiple_of` has no effect on an argument itself.
        lines = [
            f"{name} = {name} // {k} * {k}  # a multiple of {k}" for name, k in supported.items()
        ]
        facts = " and ".join(f"{name} is a multiple of {k}" for name, k in supported.items())
        yield Proposal(
            f"tell the compiler that {facts}",
            [function.prepend(*lines)],
            site.jobs,
            unsafe=f"results are wrong unless {facts}, as in the recorded launches",
            multiple=max(supported.values()),
        )
    if multiples:
        raise Unfixable(
            f"the launches do not show that {' and '.join(multiples)} is better aligned"
        )


def _multiple(jobs: list[Job], name: str) -> int:
    # Nothing is known of the factors of a launch that was not kept.
    values = [None if job.kernel.omitted_launches else job.args.get(name) for job in jobs]
    return math.gcd(_WIDEST_USEFUL, *(value if type(value) is int else 1 for value in values))
