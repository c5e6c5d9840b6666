"""Whether the program's text fixes the type of a value, or another caller could change it."""

import ast
from collections.abc import Iterable, Iterator

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.callers import launch_calls
from tritonpipe.fixes.analysis.scopes import follow, global_value
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin, called_name, qualified
from tritonpipe.fixes.edits.source import Source, Unfixable
from tritonpipe.fixes.edits.syntax import assigned

_CONVERSIONS = language.names("half bfloat16 float double int long short char byte bool")
_SAME_TYPE = {"contiguous", "clone", "cuda", "npu", "reshape", "flatten", "t", "transpose"}
_FACTORIES = {"empty", "zeros", "ones", "rand", "randn", "randint", "randperm"}
_KEEP_INTEGERS = language.HINTS | language.names(
    "arange cast cdiv load max maximum min minimum num_programs program_id range static_range to"
)
_ELEMENTS = "*"
"""The prefix of a pointer's name where what counts is the type of what is loaded through it."""


def open_parameters(site: Site, function: Function, *nodes: ast.expr) -> list[str]:
    """The parameters that decide the types of these, and that some caller may give another."""
    return _open(site, function, _deciding(function, nodes))


def open_to_floats(site: Site, function: Function, *nodes: ast.expr) -> list[str]:
    """The parameters through which some caller may make floats of these integers."""
    return _open(site, function, _deciding(function, nodes) - _integers(function))


def is_index(function: Function, node: ast.expr) -> bool:
    """Whether it is a pointer or an integer, whatever a caller passes."""
    parts = (part for part, prefix in _sources(function, [node]) if not prefix)
    return _deciding(function, [node]) <= _integers(function) and all(
        _keeps_integers(function, part) for part in parts
    )


def _keeps_integers(function: Function, node: ast.expr) -> bool:
    source = function.source
    match node:
        case ast.Constant(value):
            return value is None or isinstance(value, int)
        case ast.Name(name):
            is_known = function.binding_count(name) or qualified(source, node)
            is_known = is_known or name in language.PYTHON_BUILTINS | {"range"}
            return bool(is_known) or isinstance(global_value(source, node), int)
        case ast.Attribute():
            name = builtin(source, node)
            return name in _KEEP_INTEGERS or name.startswith(("int", "uint"))
        case ast.Call(callee):
            return (called_name(source, node) or ast.unparse(callee)) in _KEEP_INTEGERS
        case ast.BinOp(op=operator):
            return not isinstance(operator, ast.Div | ast.Pow)
    return isinstance(node, ast.Subscript | ast.Slice | ast.Tuple | ast.UnaryOp | ast.Compare)


def _open(site: Site, function: Function, deciding: set[str]) -> list[str]:
    is_kernel = function == site.function
    offsets = site.integers if is_kernel else set()
    names = [
        name
        for name in function.parameters
        if name in deciding or (_ELEMENTS + name in deciding and name not in offsets)
    ]
    if not is_kernel:
        return names
    # A pipeline's entry states its types.
    return [name for name in names if site.is_launched and not _is_stated(site, name)]


def _integers(function: Function) -> set[str]:
    """What an address or a loop is computed from, and the arguments at which a mask ends."""
    indices, masks = [], []
    for call in (node for node in ast.walk(function.node) if isinstance(node, ast.Call)):
        name = builtin(function.source, call.func) or ast.unparse(call.func)
        if name in language.ACCESSES:
            indices += _argument(call, 0, "pointer")
            masks += _argument(call, 1 + (name != "load"), "mask")
        elif name in ("range", "static_range", "make_block_ptr"):
            indices += [*call.args, *(keyword.value for keyword in call.keywords)]
    sizes = {name for name in _deciding(function, masks) if not name.startswith(_ELEMENTS)}
    return _deciding(function, indices) | sizes


def _argument(call: ast.Call, position: int, name: str) -> list[ast.expr]:
    named = [keyword.value for keyword in call.keywords if keyword.arg == name]
    return named or call.args[position : position + 1]


def _deciding(function: Function, nodes: Iterable[ast.expr]) -> set[str]:
    """The parameters that the types of these depend on. The length of a range is an integer."""
    parameters = set(function.parameters) - set(map(ast.unparse, function.lengths))
    return {
        prefix + node.id
        for node, prefix in _sources(function, nodes)
        if isinstance(node, ast.Name) and node.id in parameters
    }


def _sources(function: Function, nodes: Iterable[ast.expr]) -> set[tuple[ast.expr, str]]:
    """These, and every expression that they take their types from."""
    seen, todo = set(), [(node, "") for node in nodes]
    while todo:
        if (entry := todo.pop()) not in seen:
            seen.add(entry)
            todo += _typed_by(function, *entry)
    return seen


def _typed_by(function: Function, node: ast.expr, prefix: str) -> Iterator[tuple[ast.expr, str]]:
    """What an expression takes its type from."""
    name = called_name(function.source, node)
    match node:
        case ast.Call(callee) if name in ("to", "cast"):
            position = 1 if builtin(function.source, callee) else 0
            yield from ((dtype, "") for dtype in _argument(node, position, "dtype"))
        case ast.Call() if name == "load":
            # Inside an address, a load gives only an offset.
            pointers = [] if prefix else _argument(node, 0, "pointer")
            yield from ((pointer, _ELEMENTS) for pointer in pointers)
        case ast.Name(variable):
            yield from ((value, prefix) for value in _values(function, variable))
        case _:
            for child in ast.iter_child_nodes(node):
                if isinstance(
                    part := child.value if isinstance(child, ast.keyword) else child, ast.expr
                ):
                    yield part, prefix


def _values(function: Function, variable: str) -> Iterator[ast.expr]:
    """What is assigned to a variable, and the tests that choose among its assignments."""
    is_chosen = function.binding_count(variable) > 1
    for statement in ast.walk(function.node):
        if isinstance(statement, ast.stmt) and variable in (one.id for one in assigned(statement)):
            match statement:
                case ast.If(choice) | ast.For(iter=choice) if is_chosen:
                    yield choice
                case _ if value := getattr(statement, "value", None):
                    yield value


def _is_stated(site: Site, parameter: str) -> bool:
    """Whether every launch ran, and passes a literal, or a tensor with its dtype written out."""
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
    if isinstance(node, ast.Constant) or (node and builtin(source, node)):
        return True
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
