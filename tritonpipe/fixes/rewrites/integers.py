"""Cheaper integer arithmetic: masks and shifts for divisions, and 32 bits for 64."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tritonpipe.fixes.analysis.ranges import Origin, Ranges
from tritonpipe.fixes.analysis.sites import Proposal, Site, nodes_at
from tritonpipe.fixes.edits.bundles import functions_of
from tritonpipe.fixes.edits.functions import Function, function_around
from tritonpipe.fixes.edits.source import Edit, Source, Unfixable
from tritonpipe.fixes.proof.trials import Bench
from tritonpipe.fixes.rewrites.launch_sizes import every_job

RULES = ("scalarized-loop", "wide-index-division", "discrete-access", "inexact-division")


class _Rewrite(NamedTuple):
    summary: str
    edits: list[Edit]
    assumption: str = ""


def propose(site: Site, bench: Bench) -> Iterator[Proposal]:
    """What is exact comes first. A line may need several rewrites to lose its finding."""
    general = [Ranges(site.draft, site.function, job, any_launch=True) for job in site.jobs]
    divisions = list(_divisions(site))
    exact = [x for each in divisions if (x := each.rewrite(site, general, general))]
    if exact:
        yield _proposal(site, exact)
    if not divisions and not _wide_origins(site, general):
        return
    jobs = every_job(site, bench)
    recorded = [Ranges(site.draft, site.function, job, any_launch=False) for job in jobs]
    by_launch = [x for each in divisions if (x := each.rewrite(site, recorded, general))]
    narrowing = list(_narrowings(site, recorded))
    tried = [[], exact]
    for rewrites in (by_launch, narrowing, narrowing + by_launch):
        if rewrites not in tried:
            tried.append(rewrites)
            yield _proposal(site, rewrites)
    for each in divisions:
        if each.powers_of_two(recorded) and not each.is_non_negative(recorded):
            reason = f"`{ast.unparse(each.left)}` may be negative, and then `&` and `>>` differ"
            raise Unfixable(reason, each.source.place(each.node))
    if any(_wide_origins(site, recorded) & each.needed for each in recorded):
        raise Unfixable("its 64-bit values are not known to fit 32 bits at the launches' sizes")


def _proposal(site: Site, rewrites: list[_Rewrite]) -> Proposal:
    return Proposal(
        summary="; ".join(dict.fromkeys(each.summary for each in rewrites)),
        edits=[edit for each in rewrites for edit in each.edits],
        jobs=site.jobs,
        unsafe="; ".join(dict.fromkeys(each.assumption for each in rewrites if each.assumption)),
    )


@dataclass(frozen=True)
class _Division:
    source: Source
    node: ast.BinOp | ast.AugAssign
    left: ast.expr
    right: ast.expr

    def rewrite(self, site: Site, recorded: list[Ranges], general: list[Ranges]) -> _Rewrite | None:
        divisors = self.powers_of_two(recorded)
        if not divisors or not self.is_non_negative(recorded):
            return None
        divisor, dividend = ast.unparse(self.right), ast.unparse(self.left)
        assumptions = []
        is_literal = all(_exactly(each, self.right) for each in general)
        if not is_literal:
            if divisor not in site.jobs[0].constexprs:
                return None
            assumptions.append(f"{divisor} must be a power of two, as it is in these jobs")
        if not self.is_non_negative(general):
            assumptions.append(f"`{dividend}` must not be negative, as in these jobs")
        if isinstance(self.node.op, ast.Mod):
            operator, operand = "&", str(min(divisors) - 1) if is_literal else f"({divisor} - 1)"
        elif is_literal:
            operator, operand = ">>", str(min(divisors).bit_length() - 1)
        else:
            # Only this spelling works in Triton, in its interpreter and in triton-ascend.
            constexpr = function_around(self.source, self.node.lineno).spell("language.constexpr")
            operator, operand = ">>", f"{constexpr}({divisor} - 1).value.bit_length()"
        old = "%" if operator == "&" else "//"
        return _Rewrite(
            f"write `{old} {divisor}` as `{operator} {operand}`",
            self._edits(operator, operand),
            "; ".join(assumptions),
        )

    def powers_of_two(self, analyses: list[Ranges]) -> set[int]:
        """The divisor's values, if all of them are such."""
        divisors = {_exactly(each, self.right) for each in self._reaching(analyses)}
        return divisors if all(x > 0 and x.bit_count() == 1 for x in divisors) else set()

    def is_non_negative(self, analyses: list[Ranges]) -> bool:
        return all(each.lowest[self.left] >= 0 for each in self._reaching(analyses))

    def _reaching(self, analyses: list[Ranges]) -> list[Ranges]:
        return [each for each in analyses if self.left in each.lowest]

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


def _exactly(analysis: Ranges, node: ast.expr) -> int:
    """An expression's one value, or 0."""
    found = analysis.values.get(node)
    return int(found.low) if found and found.low == found.high == analysis.lowest[node] else 0


def _divisions(site: Site) -> Iterator[_Division]:
    """Those on the findings' lines, and those that these lines get their indices from."""
    flagged: set[ast.AST] = {node for _, node in nodes_at(site, RULES)}
    feeding = {node.id for node in flagged if isinstance(node, ast.Name)}
    for function in functions_of(site.draft, site.kernel):
        for statement in reversed(_assignments(function)):
            nodes = list(ast.walk(statement))
            names = [node for node in nodes if isinstance(node, ast.Name)]
            if any(x.id in feeding and isinstance(x.ctx, ast.Store) for x in names):
                feeding |= {each.id for each in names}
                flagged.update(nodes)
        for node in filter(flagged.__contains__, ast.walk(function.node)):
            match node:
                case ast.BinOp(left, ast.Mod() | ast.FloorDiv(), right):
                    yield _Division(function.source, node, left, right)
                case ast.AugAssign(target, ast.Mod() | ast.FloorDiv(), right):
                    yield _Division(function.source, node, target, right)


def _assignments(function: Function) -> list[ast.stmt]:
    found = (x for x in ast.walk(function.node) if isinstance(x, ast.Assign | ast.AugAssign))
    return sorted(found, key=lambda statement: statement.lineno)


def _wide_origins(site: Site, analyses: list[Ranges]) -> set[Origin]:
    """What makes the values on the findings' lines 64 bits wide."""
    flagged = [node for _, node in nodes_at(site, RULES) if isinstance(node, ast.expr)]
    reached = (each.values[node] for each in analyses for node in flagged if node in each.values)
    return {origin for value in reached for origin in value.origins}


def _narrowings(site: Site, analyses: list[Ranges]) -> Iterator[_Rewrite]:
    origins = _wide_origins(site, analyses)
    origins.difference_update(*(each.needed for each in analyses))
    kernel, edits = site.function, []
    widenings = {x: owner for each in analyses for x, owner in each.widenings.items()}
    helpers = set()
    for dtype, function in widenings.items():
        if dtype in origins:
            helpers |= {function.node.name} - {kernel.node.name}
            edits.append(function.source.replace(dtype, function.spell("language.int32")))
    for name in filter(origins.__contains__, kernel.parameters):
        edits.append(kernel.cast_first(name, "int32"))
    if edits:
        assumption = "the indices must stay below 2**31, as they do at the recorded sizes"
        assumption += "".join(f", also for other callers of `{x}`" for x in sorted(helpers))
        yield _Rewrite("compute indices in 32 bits", edits, assumption)
