"""Has an autotuner restore the tensors that its timing runs change."""

import ast
import json
from collections.abc import Iterator

from tritonpipe.fixes.analysis.sites import Site, autotune_configs
from tritonpipe.fixes.edits.functions import Function, keyword_added
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.edits.syntax import names_in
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
    optional = sorted(name for name in changed if _may_be_none(function, name))
    unsafe = (
        f"a caller may pass None for `{optional[0]}`, which Triton 3.6 cannot restore"
        if optional
        else ""
    )
    summary = f"restore {names} after each timing run"
    yield Proposal(summary, [edit], jobs=[], unsafe=unsafe, rewrites_body=False)


def _may_be_none(function: Function, name: str) -> bool:
    """Whether the kernel uses it only in branches that the compiler may leave out."""

    def is_in_such_branch(node: ast.AST) -> bool:
        if isinstance(node, ast.If | ast.IfExp):
            is_asked = any(isinstance(part, ast.Is | ast.IsNot) for part in ast.walk(node.test))
            names = {used.id for used in names_in(node.test)}
            if is_asked or names <= set(function.constexprs):
                return True
        return node is not function.node and is_in_such_branch(function.source.parents[node])

    return all(is_in_such_branch(use) for use in names_in(function.node) if use.id == name)
