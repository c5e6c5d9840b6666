"""Whether the program's text fixes the type of a value, or another caller could change it."""

import ast

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.callers import launch_calls
from tritonpipe.fixes.analysis.scopes import follow
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin, qualified
from tritonpipe.fixes.edits.source import Source, Unfixable
from tritonpipe.fixes.edits.syntax import assigned

_CONVERSIONS = language.names("half bfloat16 float double int long short char byte bool")
_SAME_TYPE = {"contiguous", "clone", "cuda", "npu", "reshape", "flatten", "t", "transpose"}
_FACTORIES = {"empty", "zeros", "ones", "rand", "randn", "randint", "randperm"}


def open_parameters(site: Site, function: Function, node: ast.expr) -> list[str]:
    """The parameters that decide an expression's type, and that some caller may give another."""
    deciding = _deciding(function, node, set())
    names = [name for name in function.parameters if name in deciding]
    if function != site.function:
        return names
    # A pipeline's entry states its types, and an integer argument has 32 or 64 bits.
    kinds = {
        name: {str(job.kernel.signature.get(name)) for job in site.every_job} for name in names
    }
    pointers = [name for name in names if any(kind.startswith("*") for kind in kinds[name])]
    return [name for name in pointers if site.is_launched and not _is_stated(site, name)]


def _deciding(function: Function, node: ast.AST, seen: set[str]) -> set[str]:
    match node:
        case ast.Call(ast.Attribute(_, "to"), [dtype]):
            return _deciding(function, dtype, seen)
        case ast.Call(callee, [_, dtype]) if builtin(function.source, callee) == "cast":
            return _deciding(function, dtype, seen)
        case ast.Name(name) if name not in seen:
            seen.add(name)
            statements = (part for part in ast.walk(function.node) if isinstance(part, ast.stmt))
            values = (
                getattr(statement, "value", None)
                for statement in statements
                if any(target.id == name for target in assigned(statement))
            )
            return {name}.union(*(_deciding(function, value, seen) for value in values if value))
    return set().union(*(_deciding(function, child, seen) for child in ast.iter_child_nodes(node)))


def _is_stated(site: Site, parameter: str) -> bool:
    """Whether every launch ran, and passes a tensor whose dtype is written where it is made."""
    try:
        calls = launch_calls(site)
    except Unfixable:
        return False
    places = [launch.site for job in site.every_job for launch in job.launches if launch.site]
    return all(
        any(map(call.is_at, places))
        and _has_written_dtype(call.source, site.function.arguments_of(call.call).get(parameter))
        for call in calls
    )


def _has_written_dtype(source: Source, node: ast.expr | None) -> bool:
    found = follow(source, node)[0] if node else None
    if not isinstance(found, ast.Call) or not isinstance(method := found.func, ast.Attribute):
        return False
    keywords = {keyword.arg: keyword.value for keyword in found.keywords}
    if dtype := keywords.get("dtype") or (method.attr == "to" and next(iter(found.args), None)):
        return qualified(source, dtype).startswith("torch.")
    if qualified(source, method).startswith("torch."):
        if method.attr.endswith("_like"):
            return bool(found.args) and _has_written_dtype(source, found.args[0])
        return method.attr in _FACTORIES and None not in keywords
    return method.attr in _CONVERSIONS or (
        method.attr in _SAME_TYPE and _has_written_dtype(source, method.value)
    )
