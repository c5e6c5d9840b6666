"""Calls Ascend's own maths functions in place of the generic `libdevice`, which fails there."""

import ast
import re
from collections.abc import Iterator

from tritonpipe.fixes.analysis.sites import Site, nodes_at
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import qualified
from tritonpipe.fixes.edits.source import Edit, Source, Unfixable, last_line
from tritonpipe.fixes.edits.syntax import names_in
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.model.finding import Finding

RULES = ("remapped-libdevice",)
_ASCEND_MODULE = re.compile(r"extra\.(ascend|cann)\b")


def propose(site: Site, runner: TrialRunner) -> Iterator[Proposal]:
    """A finding names only one function on its line, so recompile until no new one appears."""
    calls = {
        node.func: owner for owner, node in nodes_at(site, RULES) if isinstance(node, ast.Call)
    }
    spellings: dict[str, str] = {}
    findings = site.findings(RULES)
    while _spellings(findings).keys() - spellings.keys():
        spellings |= _spellings(findings)
        proposal = _proposal(site, calls, spellings)
        (results,) = runner.try_out(site, [proposal])
        findings = [
            finding for result in results for finding in result.findings if finding.rule in RULES
        ]
    yield proposal


def _spellings(findings: list[Finding]) -> dict[str, str]:
    return {finding.data["function"]: finding.data["replacement"] for finding in findings}


def _proposal(site: Site, calls: dict[ast.expr, Function], spellings: dict[str, str]) -> Proposal:
    edits = []
    replaced: set[ast.AST] = set()
    for node, function in calls.items():
        module, _, name = qualified(function.source, node).rpartition(".")
        is_generic = module.endswith(".libdevice") and not _ASCEND_MODULE.search(module)
        if is_generic and name in spellings:
            member = "language" + spellings[name].removeprefix("tl")
            edits.append(function.source.replace(node, function.spell(member)))
            replaced.update(ast.walk(node))
    if not edits:
        raise Unfixable("the function is reached through an alias that fix cannot follow")
    for source in {function.source for function in calls.values()}:
        edits += _without_unused_imports(source, replaced)
    summary = f"call {', '.join(spellings.values())} in place of the generic libdevice"
    unsafe = "these functions may round differently"
    if own := _ASCEND_MODULE.search(summary):
        unsafe += f", and only triton-ascend has `tl.{own[0]}`"
    return Proposal(summary, edits, site.jobs, unsafe)


def _without_unused_imports(source: Source, replaced: set[ast.AST]) -> Iterator[Edit]:
    """Removes imports that are now unused, since triton-ascend cannot import the GPUs' modules."""
    used = {node.id for node in names_in(source.tree) if node not in replaced}
    for node in source.tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom) and "libdevice" in ast.unparse(node):
            bound = {alias.asname or alias.name.partition(".")[0] for alias in node.names}
            if bound.isdisjoint(used) and source.stands_alone(node):
                yield source.remove_lines(node.lineno, last_line(node))
