"""Cheaper integer arithmetic: masks and shifts for divisions, and 32 bits for 64."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from tritonpipe.fixes.analysis.dtypes import open_to_floats
from tritonpipe.fixes.analysis.ranges import Origin, RangeAnalysis
from tritonpipe.fixes.analysis.sites import Site, nodes_at
from tritonpipe.fixes.edits.bundles import functions_of
from tritonpipe.fixes.edits.functions import Function, function_around
from tritonpipe.fixes.edits.source import Edit, Source, Unfixable
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.model.kernel import Job

RULES = ("scalarized-loop", "wide-index-division", "discrete-access", "inexact-division")


class _Rewrite(NamedTuple):
    summary: str
    edits: list[Edit]
    assumption: str = ""


def propose(site: Site) -> Iterator[Proposal]:
    """Proposes exact rewrites first. It may take several together to remove one finding."""
    # A helper is analysed by itself too, since it may have callers that were not seen.
    general = [
        RangeAnalysis(site.workspace, function, _untyped(site, function), any_launch=True)
        for function in functions_of(site.workspace, site.kernel)
    ]
    divisions = list(_divisions(site))
    exact = _rewrites(site, divisions, general, general)
    if exact:
        yield _proposal(site, exact)
    if not divisions and not _wide_origins(site, general):
        return
    jobs = site.every_job
    recorded = [RangeAnalysis(site.workspace, site.function, job, any_launch=False) for job in jobs]
    by_launch = _rewrites(site, divisions, recorded, general)
    narrowing = list(_narrowings(site, recorded))
    tried = [[], exact]
    for rewrites in (by_launch, narrowing, narrowing + by_launch):
        if rewrites not in tried:
            tried.append(rewrites)
            yield _proposal(site, rewrites)
    for division in divisions:
        if division.powers_of_two(recorded) and not division.is_non_negative(recorded):
            dividend = ast.unparse(division.left)
            reason = f"`{dividend}` may be negative or wrap around, and then `&` and `>>` differ"
            raise Unfixable(reason, division.source.place(division.node))
    if any(_wide_origins(site, recorded) & ranges.needed for ranges in recorded):
        raise Unfixable("its 64-bit values are not known to fit 32 bits at the launches' sizes")


def _untyped(site: Site, function: Function) -> Job:
    """The job that tells a function's pointers from its integers. A helper's are not known."""
    job = site.jobs[0]
    return (
        job if function == site.function else replace(job, kernel=replace(job.kernel, signature={}))
    )


def _proposal(site: Site, rewrites: list[_Rewrite]) -> Proposal:
    return Proposal(
        summary="; ".join(dict.fromkeys(rewrite.summary for rewrite in rewrites)),
        edits=[edit for rewrite in rewrites for edit in rewrite.edits],
        jobs=site.jobs,
        unsafe="; ".join(
            dict.fromkeys(rewrite.assumption for rewrite in rewrites if rewrite.assumption)
        ),
    )


@dataclass(frozen=True)
class _Division:
    source: Source
    node: ast.BinOp | ast.AugAssign
    left: ast.expr
    right: ast.expr

    def rewrite(
        self, site: Site, recorded: list[RangeAnalysis], general: list[RangeAnalysis]
    ) -> _Rewrite | None:
        divisors = self.powers_of_two(recorded)
        if not divisors or not self.is_non_negative(recorded):
            return None
        divisor, dividend = ast.unparse(self.right), ast.unparse(self.left)
        assumptions = []
        is_literal = all(_exactly(ranges, self.right) for ranges in self._reaching(general))
        if not is_literal:
            if divisor not in site.jobs[0].constexprs:
                return None
            assumptions.append(f"{divisor} must be a power of two, as it is in these jobs")
        if not self.is_non_negative(general):
            assumptions.append(
                f"`{dividend}` must not be negative or wrap around, as in these jobs"
            )
        function = function_around(self.source, self.node.lineno)
        for name in open_to_floats(site, function, self.left):
            assumptions.append(f"`{name}` must hold integers, as in these jobs")
        if isinstance(self.node.op, ast.Mod):
            operator, operand = "&", str(min(divisors) - 1) if is_literal else f"({divisor} - 1)"
        elif is_literal:
            operator, operand = ">>", str(min(divisors).bit_length() - 1)
        else:
            # Only this spelling works in Triton, in its interpreter and in triton-ascend.
            constexpr = function.spell("language.constexpr")
            operator, operand = ">>", f"{constexpr}({divisor} - 1).value.bit_length()"
        old = "%" if operator == "&" else "//"
        return _Rewrite(
            f"write `{old} {divisor}` as `{operator} {operand}`",
            self._edits(operator, operand),
            "; ".join(assumptions),
        )

    def powers_of_two(self, analyses: list[RangeAnalysis]) -> set[int]:
        """The divisor's values if all are powers of two, and otherwise nothing."""
        divisors = {_exactly(ranges, self.right) for ranges in self._reaching(analyses)}
        return (
            divisors
            if all(divisor > 0 and divisor.bit_count() == 1 for divisor in divisors)
            else set()
        )

    def is_non_negative(self, analyses: list[RangeAnalysis]) -> bool:
        return all(ranges.overall[self.left].low >= 0 for ranges in self._reaching(analyses))

    def _reaching(self, analyses: list[RangeAnalysis]) -> list[RangeAnalysis]:
        return [ranges for ranges in analyses if self.left in ranges.overall]

    def _edits(self, operator: str, operand: str) -> list[Edit]:
        source = self.source
        between = re.compile(r"(?:#.*|[^#%/])*(%|//)")
        sign = between.match(source.text, source.end(self.left), source.start(self.right))
        assert sign is not None
        edits = [Edit(source.path, *sign.span(1), operator), source.replace(self.right, operand)]
        # The new operators bind less tightly than the old.
        parent = source.parents[self.node]
        around = source.text[source.start(self.node) - 1] + source.text[source.end(self.node) :][:1]
        if isinstance(parent, ast.BinOp | ast.Compare) and around != "()":
            edits += source.wrap(self.node, "(", ")")
        return edits


def _rewrites(
    site: Site,
    divisions: list[_Division],
    recorded: list[RangeAnalysis],
    general: list[RangeAnalysis],
) -> list[_Rewrite]:
    return list(filter(None, (division.rewrite(site, recorded, general) for division in divisions)))


def _exactly(analysis: RangeAnalysis, node: ast.expr) -> int:
    """An expression's value if it is a known constant, and otherwise 0."""
    found = analysis.overall.get(node)
    return (found and found.constant) or 0


def _divisions(site: Site) -> Iterator[_Division]:
    """The divisions on the findings' lines, and on the lines that compute their indices."""
    flagged: set[ast.AST] = {node for _, node in nodes_at(site, RULES)}
    feeding = {node.id for node in flagged if isinstance(node, ast.Name)}
    for function in functions_of(site.workspace, site.kernel):
        for statement in reversed(_assignments(function)):
            nodes = list(ast.walk(statement))
            names = [node for node in nodes if isinstance(node, ast.Name)]
            if any(name.id in feeding and isinstance(name.ctx, ast.Store) for name in names):
                feeding |= {name.id for name in names}
                flagged.update(nodes)
        for node in filter(flagged.__contains__, ast.walk(function.node)):
            match node:
                case ast.BinOp(left, ast.Mod() | ast.FloorDiv(), right):
                    yield _Division(function.source, node, left, right)
                case ast.AugAssign(target, ast.Mod() | ast.FloorDiv(), right):
                    yield _Division(function.source, node, target, right)


def _assignments(function: Function) -> list[ast.stmt]:
    found = (
        node for node in ast.walk(function.node) if isinstance(node, ast.Assign | ast.AugAssign)
    )
    return sorted(found, key=lambda statement: statement.lineno)


def _wide_origins(site: Site, analyses: list[RangeAnalysis]) -> set[Origin]:
    """What makes the values on the findings' lines 64 bits wide."""
    flagged = [node for _, node in nodes_at(site, RULES) if isinstance(node, ast.expr)]
    reached = (
        ranges.values[node] for ranges in analyses for node in flagged if node in ranges.values
    )
    return {origin for value in reached for origin in value.origins}


def _narrowings(site: Site, analyses: list[RangeAnalysis]) -> Iterator[_Rewrite]:
    origins = _wide_origins(site, analyses)
    origins.difference_update(*(ranges.needed for ranges in analyses))
    kernel, edits = site.function, []
    widenings = {dtype: owner for ranges in analyses for dtype, owner in ranges.widenings.items()}
    helpers = set()
    for dtype, function in widenings.items():
        if dtype in origins:
            helpers |= {function.node.name} - {kernel.node.name}
            edits.append(function.source.replace(dtype, function.spell("language.int32")))
    for name in filter(origins.__contains__, kernel.parameters):
        edits.append(kernel.cast_first(name, "int32"))
    if edits:
        assumption = "the indices must stay below 2**31, as they do at the recorded sizes"
        assumption += "".join(f", also for other callers of `{name}`" for name in sorted(helpers))
        yield _Rewrite("compute indices in 32 bits", edits, assumption)
