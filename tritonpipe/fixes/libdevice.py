"""Calls Ascend's own maths functions in place of the generic `libdevice`, which fails there."""

import ast
from collections.abc import Iterator

from tritonpipe.fixes.functions import qualified
from tritonpipe.fixes.sites import Proposal, Site, nodes_at
from tritonpipe.fixes.source import Unfixable

RULES = ("remapped-libdevice",)


def propose(site: Site) -> Iterator[Proposal]:
    """A line has one finding, so a second function on it waits for the next round."""
    spellings = {x.data["function"]: x.data["replacement"] for x in site.findings(RULES)}
    edits = {}
    for function, node in nodes_at(site, RULES):
        if isinstance(node, ast.Call):
            source = function.source
            module, _, name = qualified(source, node.func).rpartition(".")
            if module.endswith(".libdevice") and ".ascend." not in module:
                spelling = spellings.get(name, f"tl.extra.ascend.libdevice.{name}")
                own = function.spell("language" + spelling.removeprefix("tl"))
                edits[node] = source.replace(node.func, own)
    if not edits:
        raise Unfixable("the function is reached through an alias that fix cannot follow")
    summary = f"call {', '.join(spellings.values())} in place of the generic libdevice"
    unsafe = "these functions may round differently, and may not exist on a GPU"
    yield Proposal(summary, list(edits.values()), site.jobs, unsafe)
