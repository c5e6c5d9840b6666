"""Removes the middle of a chain of casts."""

import ast
import re
from collections.abc import Iterable, Iterator

from tritonpipe.fixes.analysis.dtypes import open_parameters
from tritonpipe.fixes.analysis.scopes import follow, is_private
from tritonpipe.fixes.analysis.sites import Site, nodes_at
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin
from tritonpipe.fixes.edits.source import Edit, Node, Source, Unfixable, last_line
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.model.finding import Finding
from tritonpipe.model.result import JobResult

RULES = ("cast-chain",)


def propose(site: Site, runner: TrialRunner) -> Iterator[Proposal]:
    """A finding names only one chain on its line, so recompile until no new one appears."""
    findings = _chains([*site.results, *site.siblings])
    proposal = None
    while (more := _without_chains(site, findings)) and more != proposal:
        proposal = more
        findings += _chains(*runner.try_out(site, [proposal]))
    if proposal:
        yield proposal
    if not all(finding.data["exact"] for finding in findings):
        raise Unfixable("the first cast rounds, so removing it would change results")
    raise Unfixable("other code uses the first cast's result, or it is in another function")


def _chains(results: Iterable[JobResult]) -> list[Finding]:
    return [found for result in results for found in result.findings if found.rule in RULES]


def _without_chains(site: Site, findings: list[Finding]) -> Proposal | None:
    edits: dict[Edit, None] = {}
    unknown: dict[str, None] = {}
    for function, node in nodes_at(site, RULES):
        source = function.source
        if not (middle := _operand(source, node)):
            continue
        first = follow(source, middle)[0]
        origin, types = _operand(source, first), [_target(source, cast) for cast in (first, node)]
        alike = [finding for finding in findings if _may_be(types, finding.data["types"][1:])]
        if (
            origin
            and isinstance(first, ast.Call)
            and alike
            and all(finding.data["exact"] for finding in alike)
        ):
            own = list(_skipping_cast(function, middle))
            edits |= dict.fromkeys(own)
            unknown |= dict.fromkeys(open_parameters(site, function, origin, first) if own else ())
    names = " and ".join(f"`{name}`" for name in unknown)
    unsafe = (
        names and f"the first cast may round if {names} has another dtype or value than was seen"
    )
    summary = "cast once, straight to the last type"
    return Proposal(summary, _outermost(list(edits)), site.jobs, unsafe) if edits else None


def _target(source: Source, cast: ast.AST) -> str:
    """What a cast converts to, as a signature spells it. Empty unless that is written out."""
    if not isinstance(cast, ast.Call) or not (cast.args or cast.keywords):
        return ""
    name = builtin(source, cast.keywords[-1].value if cast.keywords else cast.args[-1])
    return re.sub("u?int", "i", name.replace("bfloat", "bf").replace("float", "fp"))


def _may_be(written: list[str], reported: list[str]) -> bool:
    return all(own in ("", other) for own, other in zip(written, reported, strict=True))


def _operand(source: Source, node: Node | ast.AST) -> ast.expr | None:
    """What a plain cast converts. One with a rounding mode or a bitcast is not plain."""
    if not isinstance(node, ast.Call) or any(keyword.arg != "dtype" for keyword in node.keywords):
        return None
    count = len(node.args) + len(node.keywords)
    if builtin(source, node.func) == "cast":
        return node.args[0] if node.args and count == 2 else None
    if isinstance(node.func, ast.Attribute) and node.func.attr in ("to", "cast") and count == 1:
        return node.func.value
    return None


def _skipping_cast(function: Function, middle: ast.expr) -> Iterator[Edit]:
    source = function.source
    first, chain = follow(source, middle)
    if (origin := _operand(source, first)) is None:
        return
    statement = source.parents[first]
    casts_itself = ast.unparse(statement) == f"{ast.unparse(origin)} = {ast.unparse(first)}"
    is_line = isinstance(statement, ast.Assign) and source.stands_alone(statement)
    if is_private(source, chain) and casts_itself and is_line:
        yield source.remove_lines(first.lineno, last_line(first))
    elif is_private(source, chain):
        yield source.replace(first, _as_operand(source, origin, bare=bool(chain)))
    elif isinstance(origin, ast.Name) and function.binding_count(origin.id) <= 1:
        yield source.replace(middle, origin.id)


def _as_operand(source: Source, node: ast.expr, bare: bool) -> str:
    text = source.spelling(node)
    tight = isinstance(node, ast.Name | ast.Call | ast.Attribute | ast.Subscript)
    return text if tight or (bare and "\n" not in text) else f"({text})"


def _outermost(edits: list[Edit]) -> list[Edit]:
    """Drops nested edits, which would overlap. A later round shortens the chain further."""

    def is_inside(inner: Edit, outer: Edit) -> bool:
        return inner.path == outer.path and outer.start <= inner.start <= inner.end <= outer.end

    return [
        edit
        for edit in edits
        if not any(edit != other and is_inside(edit, other) for other in edits)
    ]
