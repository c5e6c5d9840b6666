"""Removes the middle of a chain of casts, and keeps fp32 code out of fp64."""

import ast
import math
import re
from collections.abc import Iterable, Iterator

from tritonpipe.fixes.analysis.dtypes import open_parameters
from tritonpipe.fixes.analysis.scopes import follow, global_value, is_private
from tritonpipe.fixes.analysis.sites import Site, nodes_at
from tritonpipe.fixes.edits.bundles import functions_of
from tritonpipe.fixes.edits.functions import Function, builtin
from tritonpipe.fixes.edits.source import Edit, Node, Source, Unfixable, last_line
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.model.finding import Finding
from tritonpipe.model.result import JobResult

CHAIN_RULES = ("cast-chain",)
FP64_RULES = ("unintended-fp64",)
_FP32_TOLERANCE = 1e-4
_FP32_LEAST, _FP32_MOST = 2.0**-126, (2 - 2.0**-23) * 2.0**127


def propose_shorter_chains(site: Site, runner: TrialRunner) -> Iterator[Proposal]:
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
    return [found for result in results for found in result.findings if found.rule in CHAIN_RULES]


def _without_chains(site: Site, findings: list[Finding]) -> Proposal | None:
    edits: dict[Edit, None] = {}
    unknown: dict[str, None] = {}
    for function, node in nodes_at(site, CHAIN_RULES):
        source = function.source
        if not (middle := _operand(source, node)):
            continue
        first = follow(source, middle)[0]
        origin, types = _operand(source, first), [_target(source, cast) for cast in (first, node)]
        alike = [finding for finding in findings if _may_be(types, finding.data["types"][1:])]
        if origin and alike and all(finding.data["exact"] for finding in alike):
            own = list(_skipping_cast(function, middle))
            edits |= dict.fromkeys(own)
            unknown |= dict.fromkeys(open_parameters(site, function, origin) if own else ())
    names = " and ".join(f"`{name}`" for name in unknown)
    unsafe = names and f"the first cast may round if {names} has another dtype than was seen"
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
    elif isinstance(origin, ast.Name) and _assignments(function, origin.id) <= 1:
        yield source.replace(middle, origin.id)


def _as_operand(source: Source, node: ast.expr, bare: bool) -> str:
    text = source.spelling(node)
    tight = isinstance(node, ast.Name | ast.Call | ast.Attribute | ast.Subscript)
    return text if tight or (bare and "\n" not in text) else f"({text})"


def _assignments(function: Function, name: str) -> int:
    names = (node for node in ast.walk(function.node) if isinstance(node, ast.Name))
    stores = sum(node.id == name and isinstance(node.ctx, ast.Store) for node in names)
    return stores + (name in function.parameters)


def _outermost(edits: list[Edit]) -> list[Edit]:
    """Drops nested edits, which would overlap. A later round shortens the chain further."""

    def is_inside(inner: Edit, outer: Edit) -> bool:
        return inner.path == outer.path and outer.start <= inner.start <= inner.end <= outer.end

    return [
        edit
        for edit in edits
        if not any(edit != other and is_inside(edit, other) for other in edits)
    ]


def propose_fp32(site: Site) -> Iterator[Proposal]:
    kernel = site.function
    signatures = [job.kernel.signature for job in site.jobs]
    scalars = [
        name
        for name in kernel.parameters
        if any(signature.get(name) == "fp64" for signature in signatures)
    ]
    edits = [kernel.cast_first(name, "float32") for name in scalars]
    for function in functions_of(site.workspace, site.kernel):
        source = function.source
        for node in (node for statement in function.body for node in ast.walk(statement)):
            if isinstance(node, ast.expr) and (narrower := _in_fp32(source, node)):
                edits.append(source.replace(node, narrower))
    if not edits:
        raise Unfixable("the fp64 comes from a constexpr: give it a value that fp32 can hold")
    summary = "compute in fp32" + (f", casting {', '.join(scalars)} first" if scalars else "")
    unsafe = "fp32 rounds sooner than fp64"
    yield Proposal(summary, edits, site.jobs, unsafe, tolerance=_FP32_TOLERANCE)


def _in_fp32(source: Source, node: ast.expr) -> str:
    """The fp32 replacement for `tl.float64` or for a constant out of range. Otherwise empty."""
    if isinstance(node, ast.Attribute) and builtin(source, node) == "float64":
        return re.sub("64$", "32", source.spelling(node))
    value = global_value(source, node) if isinstance(node, ast.Constant | ast.Name) else None
    if type(value) is not float or value == 0 or _FP32_LEAST <= abs(value) <= _FP32_MOST:
        return ""
    nearest = 1.2e-38 if abs(value) < 1 else 3.4e38
    return str(math.copysign(nearest, value)) if math.isfinite(value) else ""
