"""Has an autotuner restore the tensors that its timing runs change."""

import ast
import json
from collections.abc import Iterator

from tritonpipe.fixes.analysis.sites import Site, autotune_configs
from tritonpipe.fixes.edits.functions import keyword_added
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.proposal import Proposal

RULES = ("autotune-side-effect",)


def propose(site: Site) -> Iterator[Proposal]:
    """`reset_to_zero` would be cheaper, but it is right only if every caller passes zeros."""
    function = site.function
    source, configs = function.source, autotune_configs(function)
    if configs is None:
        reason = "the autotuner is not a decorator of the kernel"
        raise Unfixable(reason, source.place(function.node))
    (decorator,) = (call for call in function.node.decorator_list if configs in ast.walk(call))
    assert isinstance(decorator, ast.Call)
    changed = {finding.data["argument"] for finding in site.findings(RULES)}
    names = ", ".join(json.dumps(name) for name in function.parameters if name in changed)
    match next((given.value for given in decorator.keywords if given.arg == "restore_value"), None):
        case None:
            edit = keyword_added(source, decorator, "restore_value", f"[{names}]")
        case ast.List([*_, last]) | ast.Tuple([*_, last]):
            edit = source.insert(source.end(last), f", {names}")
        case ast.List() | ast.Tuple() | ast.Constant(None) as empty:
            edit = source.replace(empty, f"[{names}]")
        case other:
            edit = source.replace(other, f"[*{source.spelling(other)}, {names}]")
    yield Proposal(f"restore {names} after each timing run", [edit], jobs=[], rewrites_body=False)
