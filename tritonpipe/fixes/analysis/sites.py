"""The places that fixes apply to, and the fixes that are proposed for them."""

import ast
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from tritonpipe.fixes.analysis.walker import literal
from tritonpipe.fixes.edits.functions import Function, function_at
from tritonpipe.fixes.edits.source import Edit, Node, Unfixable, last_line
from tritonpipe.fixes.edits.workspace import Draft
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, Report


@dataclass(frozen=True)
class Site:
    """The jobs that one piece of text sets up: a launch, a pipeline's entry or an autotuner."""

    draft: Draft
    results: tuple[JobResult, ...]

    @property
    def jobs(self) -> list[Job]:
        return [result.job for result in self.results]

    @property
    def kernel(self) -> Kernel:
        return self.results[0].job.kernel

    @property
    def is_launched(self) -> bool:
        """Whether Python sets it up. A captured kernel's launch has become a pipeline's entry."""
        declared = self.kernel.declared
        return self.kernel.recorded and not (declared and declared.file.endswith((".yaml", ".yml")))

    @property
    def function(self) -> Function:
        if self.kernel.bundle is None:
            raise Unfixable("this kernel is IR, with no source to change", self.kernel.location)
        return function_at(self.draft, self.kernel.location)

    def findings(self, rules: Collection[str]) -> list[Finding]:
        return [x for result in self.results for x in result.findings if x.rule in rules]


@dataclass(frozen=True)
class Proposal:
    """A change that is yet to be proved."""

    summary: str
    edits: list[Edit]
    jobs: list[Job]
    """What the site's jobs should come to, but for the kernel's text."""
    unsafe: str = ""
    """How it can change results, or what it assumes."""
    rewrites_body: bool = True
    tolerance: float = 0
    """How far the interpreter's floats may differ from the original's."""
    original: dict[str, int] = field(default_factory=dict)
    """The old values of the blocks that only the interpreter can show to be free to change."""
    multiple: int = 1
    """What the interpreter's sizes should be multiples of."""


def nodes_at(site: Site, rules: Collection[str]) -> Iterator[tuple[Function, Node]]:
    """The parts of the simple statements that findings of these rules point at."""
    for place in sorted({Location(each.file, each.line) for each in site.findings(rules)}):
        function = function_at(site.draft, place)
        for statement in (x for x in ast.walk(function.node) if isinstance(x, ast.stmt)):
            is_simple = not hasattr(statement, "body")
            if is_simple and statement.lineno <= place.line <= last_line(statement):
                yield from ((function, x) for x in ast.walk(statement) if isinstance(x, Node))


def sites_of(report: Report, draft: Draft) -> list[Site]:
    groups: dict[object, list[JobResult]] = {}
    for result in report.jobs:
        kernel = result.job.kernel
        place = None if _is_autotuned(Site(draft, (result,))) else kernel.declared
        groups.setdefault((kernel.location, place), []).append(result)
    return [Site(draft, tuple(results)) for results in groups.values()]


def _is_autotuned(site: Site) -> bool:
    with suppress(Unfixable):
        return site.is_launched and autotune_configs(site.function) is not None
    return False


def autotune_configs(function: Function) -> ast.expr | None:
    return next(_decorator_arguments(function, ("autotune", "libtuner"), "configs"), None)


def heuristics(function: Function) -> set[object]:
    """The settings that `@triton.heuristics` computes."""
    tables = _decorator_arguments(function, ("heuristics",), "values")
    return {literal(key) for table in tables for key in getattr(table, "keys", ())}


def _decorator_arguments(
    function: Function, names: tuple[str, ...], keyword: str
) -> Iterator[ast.expr]:
    """The first argument of each decorator whose name ends in one of these."""
    for call in function.node.decorator_list:
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(names):
            yield from [*call.args, *(x.value for x in call.keywords if x.arg == keyword)][:1]
