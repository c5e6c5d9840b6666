"""Has an autotuner restore the tensors that its timing runs change."""

import ast
import json
from collections.abc import Iterator

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.sites import Site, autotune_configs
from tritonpipe.fixes.edits.functions import Function, keyword_added
from tritonpipe.fixes.edits.imports import builtin
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.edits.syntax import assigned, names_in, returns_in
from tritonpipe.fixes.proof.proposal import Proposal

RULES = ("autotune-side-effect",)
_TAKE_A_POINTER = language.ACCESSES | language.names("atomic_cas atomic_xchg make_block_ptr")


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
    """False only where code that is always compiled uses it as a pointer."""
    source = function.source
    exits = (node for node in returns_in(function.node) if not _is_always_compiled(function, node))
    end = min(map(source.start, exits), default=source.end(function.node))
    for use in names_in(function.node):
        if use.id == name and source.start(use) < end and _is_always_compiled(function, use):
            match source.parents[use]:
                case ast.BinOp() | ast.AugAssign():
                    return False
                case ast.Call() as call if builtin(source, call.func) in _TAKE_A_POINTER:
                    return False
    return True


def _is_always_compiled(function: Function, node: ast.AST) -> bool:
    while node is not function.node:
        match node := function.source.parents[node]:
            case ast.If(test) | ast.IfExp(test) if not _is_at_run_time(function, test):
                return False
            case ast.For(_, steps) if "static_range" in ast.unparse(steps):
                return False
            case ast.BoolOp():
                return False
    return True


def _is_at_run_time(function: Function, node: ast.expr) -> bool:
    """Whether it is computed from a tensor, so that the compiler keeps both arms of its branch."""
    source = function.source
    match node:
        case ast.Compare(left, [sign], [right]) if not isinstance(sign, ast.Is | ast.IsNot):
            return any(_is_at_run_time(function, side) for side in (left, right))
        case ast.BinOp(left, _, right):
            return any(_is_at_run_time(function, side) for side in (left, right))
        case ast.BoolOp(_, members):
            return all(_is_at_run_time(function, member) for member in members)
        case ast.Call(called):
            return builtin(source, called) in ("program_id", "num_programs", "load")
        case ast.Name(name) if name in function.parameters:
            # An argument that is tested on its own may be None.
            is_operand = isinstance(source.parents[node], ast.Compare | ast.BinOp)
            return is_operand and name not in function.constexprs
        case ast.Name(name):
            own = [source.parents[one] for one in assigned(function.node) if one.id == name]
            return bool(own) and not any(isinstance(one, ast.AnnAssign) for one in own)
    return False
