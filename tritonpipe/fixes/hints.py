"""Tells the compiler that an argument is a multiple of something, where every launch agrees."""

import math
from collections.abc import Iterator

from tritonpipe.fixes.sites import Proposal, Site
from tritonpipe.fixes.source import Unfixable

RULES = ("unaligned-access",)
_WIDEST_USEFUL = 16


def propose(site: Site) -> Iterator[Proposal]:
    function = site.function
    blamed = {name for each in site.findings(RULES) for name in each.data.get("arguments", ())}
    multiples = {name: _multiple(site, name) for name in function.parameters if name in blamed}
    if supported := {name: each for name, each in multiples.items() if each > 1}:
        # `tl.multiple_of` has no effect on an argument itself.
        lines = [f"{x} = {x} // {k} * {k}  # a multiple of {k}" for x, k in supported.items()]
        facts = " and ".join(f"{name} is a multiple of {k}" for name, k in supported.items())
        yield Proposal(
            f"tell the compiler that {facts}",
            [function.prepend(*lines)],
            site.jobs,
            unsafe=f"results are wrong unless {facts}, as in the recorded launches",
            multiple=max(supported.values()),
        )
    if multiples:
        raise Unfixable(f"no launch is known to align {' and '.join(multiples)} well enough")


def _multiple(site: Site, name: str) -> int:
    values = [job.kernel.args.get(name) for job in site.jobs]
    return math.gcd(_WIDEST_USEFUL, *(each if type(each) is int else 1 for each in values))
