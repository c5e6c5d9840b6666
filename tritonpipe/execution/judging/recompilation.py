"""Constexprs that vary from launch to launch. No pass can see that, since each value is a job."""

import ast
import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from tritonpipe.model.bundle import Bundle, Value
from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.kernel import Job
from tritonpipe.model.location import Location
from tritonpipe.model.rules import RECOMPILATION

_LEAST_VALUES = 5
_VALUES_SHOWN = 4
# These take a shape, or something else that must be known when the kernel is compiled.
_NEED_CONSTANTS = {
    *("arange", "zeros", "full", "reshape", "view", "broadcast_to", "histogram", "topk"),
    *("static_range", "static_assert", "constexpr", "multiple_of", "max_contiguous"),
}
_SHAPE_POSITIONS = {"make_block_ptr": 4, "make_tensor_descriptor": 3}


def recompilations(jobs: Sequence[Job]) -> dict[int, Finding]:
    """By position. Each goes to the first of the jobs that it is about."""
    by_site: dict[tuple[Location, Hashable], list[int]] = defaultdict(list)
    for position, job in enumerate(jobs):
        if job.kernel.bundle and not job.cell:
            for site in {launch.site for launch in job.launches if launch.site}:
                types = [str(type).partition(":")[0] for type in job.kernel.signature.values()]
                kernel = (job.kernel.location, job.target, job.toolchain, *types)
                by_site[site, kernel].append(position)
    found = {}
    for (site, _), positions in by_site.items():
        if len(positions) >= _LEAST_VALUES and (
            one := _finding([jobs[at] for at in positions], site)
        ):
            found[positions[0]] = one
    return found


def _finding(jobs: list[Job], site: Location) -> Finding | None:
    bundle = jobs[0].kernel.bundle
    values = {name: _varying(jobs, name) for name in jobs[0].constexprs}
    causes = [name for name in values if len(values[name]) >= _LEAST_VALUES]
    if bundle is None or not causes:
        return None
    name = max(causes, key=lambda name: len(values[name]))
    counts = [one.count for job in jobs for one in job.launches if one.site == site]
    launches = sum(counts) + sum(job.kernel.omitted_launches for job in jobs)
    every = list(dict.fromkeys(repr(job.constexprs.get(name)) for job in jobs))
    details = [f"{name} took {len(every)} values: {', '.join(every[:_VALUES_SHOWN])} and so on"]
    details += (f"{other} varies too" for other in causes if other != name)
    need = next(_needs_of_a_constant(bundle, bundle.name, name), None)
    if need:
        details.append(f"it must be a constexpr for {need.message} on line {need.location.line}")
        advice = "round it up with `triton.next_power_of_2`, and mask with a run-time argument"
        if need.message == "`static_range`":
            advice = "loop with `range`, and remove its `: tl.constexpr`"
    else:
        details.append("nothing in the kernel needs it to be a constexpr")
        free = [n for n in causes if not any(_needs_of_a_constant(bundle, bundle.name, n))]
        advice = f"remove `: tl.constexpr` from {' and '.join(free)}"
        if integers := [n for n in free if isinstance(values[n][0], int)]:
            advice += (
                f", and for fewer compiles still add `do_not_specialize={json.dumps(integers)}`"
            )
    return Finding(
        rule=RECOMPILATION,
        severity="warning",
        location=jobs[0].kernel.location,
        message=f"{launches:,} launches made {len(jobs):,} compiles, because {name} is a constexpr",
        details=tuple(details),
        help=advice,
        related=(Related(site, "launched here"),),
        data={
            "argument": name,
            "launches": launches,
            "compiles": len(jobs),
            "values": len(every),
            "can_be_run_time": need is None,
        },
    )


def _varying(jobs: list[Job], name: str) -> list[Value]:
    """The numbers that the script gave a constexpr, less the powers of two."""
    by_tuning: dict[str, set[str]] = defaultdict(set)
    for job in jobs:
        for group in job.kernel.autotune_groups:
            by_tuning[group].add(repr(job.constexprs.get(name)))
    if any(len(seen) > 1 for seen in by_tuning.values()):
        return []
    given = (job.constexprs.get(name) for job in jobs)
    return list({n for n in given if type(n) is float or (type(n) is int and n & (n - 1))})


def _needs_of_a_constant(
    bundle: Bundle, function: str, parameter: str, callers: tuple[str, ...] = ()
) -> Iterator[Related]:
    """The places in a function and its callees that could not take a run-time value."""
    definition = bundle.definitions[function]
    tree, names = _parsed(definition["source"]), {parameter}

    def uses(*nodes: ast.AST) -> bool:
        found = (inner for node in nodes for inner in ast.walk(node))
        return any(isinstance(inner, ast.Name) and inner.id in names for inner in found)

    def need(node: ast.expr | ast.stmt, words: str) -> Related:
        return Related(Location(definition["file"], definition["line"] + node.lineno - 1), words)

    for node in (inner for statement in tree.body for inner in ast.walk(statement)):
        if isinstance(node, ast.AnnAssign) and node.value and uses(node.value):
            if "constexpr" in ast.unparse(node.annotation):
                yield need(node, f"the constexpr `{ast.unparse(node.target)}`")
        elif isinstance(node, ast.Call):
            called = ast.unparse(node.func).rpartition(".")[2]
            keywords = {keyword.arg: keyword.value for keyword in node.keywords}
            callee = definition["names"].get(called)
            if isinstance(callee, dict) and (key := callee.get("function")):
                parameters = [a.arg for a in _parsed(bundle.definitions[key]["source"]).args.args]
                for name, given in (
                    dict(zip(parameters, node.args, strict=False)) | keywords
                ).items():
                    if name and uses(given) and key not in (*callers, function):
                        if "constexpr" in bundle.definitions[key]["annotations"].get(name, ""):
                            yield need(node, f"the constexpr `{name}` of `{called}`")
                        yield from _needs_of_a_constant(bundle, key, name, (*callers, function))
            elif uses(*_constant_arguments(called, node)):
                yield need(node, f"`{called}`")


def _constant_arguments(called: str, call: ast.Call) -> list[ast.expr]:
    shapes = [k.value for k in call.keywords if k.arg == "block_shape"]
    if called in _SHAPE_POSITIONS:
        return shapes + call.args[_SHAPE_POSITIONS[called] :][:1]
    if called not in _NEED_CONSTANTS:
        return []
    shapes += (k.value for k in call.keywords if k.arg in ("shape", "start", "end"))
    if called in ("zeros", "full"):
        return shapes + call.args[:1]
    is_method = isinstance(call.func, ast.Attribute) and ast.unparse(call.func.value) != "tl"
    takes_tensor = called not in ("arange", "static_range", "static_assert", "constexpr")
    return shapes + call.args[takes_tensor and not is_method :]


def _parsed(source: str) -> ast.FunctionDef:
    return next(node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef))
