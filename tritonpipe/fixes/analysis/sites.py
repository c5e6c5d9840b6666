"""Groups jobs by the text that sets them up, which is where a fix applies."""

import ast
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from tritonpipe.fixes.edits.functions import Function, function_at
from tritonpipe.fixes.edits.source import Node, Unfixable, last_line
from tritonpipe.fixes.edits.syntax import literal
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, Report


@dataclass(frozen=True)
class Site:
    """The jobs that one piece of text sets up: a launch, a pipeline's entry or an autotuner."""

    workspace: Workspace
    results: tuple[JobResult, ...]
    siblings: tuple[JobResult, ...] = ()
    """The same function's results at other sites."""

    @property
    def every_job(self) -> list[Job]:
        """A job for each launch of the function, from any site."""
        jobs = (result.job for result in (*self.results, *self.siblings))
        return [one for job in jobs for one in list(map(job.with_only, job.launches)) or [job]]

    @property
    def jobs(self) -> list[Job]:
        return [result.job for result in self.results]

    @property
    def kernel(self) -> Kernel:
        return self.results[0].job.kernel

    @property
    def integers(self) -> set[str]:
        """The parameters that every launch gives an integer."""
        given = [job.args | job.constexprs for job in self.every_job]
        names = self.function.parameters
        return {name for name in names if all(isinstance(own.get(name), int) for own in given)}

    @property
    def is_launched(self) -> bool:
        """Whether a launch in Python sets it up. A saved capture is a pipeline entry instead."""
        declared = self.kernel.declared
        return self.kernel.recorded and not (declared and declared.file.endswith((".yaml", ".yml")))

    @property
    def function(self) -> Function:
        if self.kernel.bundle is None:
            raise Unfixable("this kernel is IR, with no source to change", self.kernel.location)
        return function_at(self.workspace, self.kernel.location)

    def findings(self, rules: Collection[str]) -> list[Finding]:
        return [
            finding
            for result in self.results
            for finding in result.findings
            if finding.rule in rules
        ]


def nodes_at(site: Site, rules: Collection[str]) -> Iterator[tuple[Function, Node]]:
    """The parts of the simple statements that findings of these rules point at."""
    return nodes_on(site, {Location(found.file, found.line) for found in site.findings(rules)})


def nodes_on(site: Site, lines: Collection[Location]) -> Iterator[tuple[Function, Node]]:
    for place in sorted(lines):
        function = function_at(site.workspace, place)
        for statement in (node for node in ast.walk(function.node) if isinstance(node, ast.stmt)):
            is_simple = not hasattr(statement, "body")
            if is_simple and statement.lineno <= place.line <= last_line(statement):
                yield from (
                    (function, node) for node in ast.walk(statement) if isinstance(node, Node)
                )


def sites_of(report: Report, workspace: Workspace) -> list[Site]:
    groups: dict[tuple[Location, Location | None], list[JobResult]] = {}
    for result in report.jobs:
        kernel = result.job.kernel
        place = None if _is_autotuned(Site(workspace, (result,))) else kernel.declared
        groups.setdefault((kernel.location, place), []).append(result)

    def siblings(own: tuple[Location, Location | None]) -> tuple[JobResult, ...]:
        others = (key for key in groups if key[0] == own[0] and key != own)
        return tuple(result for key in others for result in groups[key])

    return [Site(workspace, tuple(results), siblings(key)) for key, results in groups.items()]


def _is_autotuned(site: Site) -> bool:
    with suppress(Unfixable):
        return site.is_launched and autotune_configs(site.function) is not None
    return False


def autotune_configs(function: Function) -> ast.expr | None:
    return next(_decorator_arguments(function, ("autotune", "libtuner"), "configs"), None)


def prunes_configs(function: Function) -> bool:
    """Whether the user's own code chooses among the autotuner's configs."""
    calls = (call for call in function.node.decorator_list if isinstance(call, ast.Call))
    return any(given.arg == "prune_configs_by" for call in calls for given in call.keywords)


def heuristics(function: Function) -> set[object]:
    """The constexprs that `@triton.heuristics` computes."""
    tables = _decorator_arguments(function, ("heuristics",), "values")
    return {literal(key) for table in tables for key in getattr(table, "keys", ())}


def heuristics_may_read(function: Function, name: str) -> bool:
    """False only where each is a lambda that does not name this constexpr."""
    tables = _decorator_arguments(function, ("heuristics",), "values")
    return any(
        not isinstance(rule, ast.Lambda) or repr(name) in ast.unparse(rule)
        for table in tables
        for rule in getattr(table, "values", [table])
    )


def _decorator_arguments(
    function: Function, names: tuple[str, ...], keyword: str
) -> Iterator[ast.expr]:
    """The first argument of each decorator whose name ends in one of these."""
    for call in function.node.decorator_list:
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(names):
            yield from [
                *call.args,
                *(given.value for given in call.keywords if given.arg == keyword),
            ][:1]
