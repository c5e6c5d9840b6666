"""Follows the variables of host code to the assignments that give them their values."""

import ast
from collections.abc import Iterator, Mapping

from tritonpipe.fixes.analysis.language import names
from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin, qualified
from tritonpipe.fixes.edits.source import Source
from tritonpipe.fixes.edits.syntax import literal, names_in, returns_in
from tritonpipe.graph.grid import evaluate
from tritonpipe.model.errors import InputError

_SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_PURE = names("len min max int prod numel nelement size stride cdiv next_power_of_2")
"""Any other function may give another result each time."""
_VIEWS = names("contiguous data_ptr dim element_size flatten reshape t to transpose view")
Binding = ast.Name | ast.arg | ast.FunctionDef


def definition(source: Source, use: ast.Name) -> ast.expr | ast.FunctionDef | None:
    """What a variable holds where it is used, if only one assignment can have set it."""
    match _reaching(source, use):
        case [ast.FunctionDef() as function]:
            return function
        case [ast.arg() as parameter]:
            return _default(source, parameter)
        case [ast.Name() as target]:
            return _assigned_to(source, target)
    return None


def alternatives(source: Source, use: ast.Name) -> list[ast.expr | None]:
    """Each value that a variable may hold at this use, or None where that is not written out."""
    bindings = _reaching(source, use)
    return [_assigned_to(source, one) if isinstance(one, ast.Name) else None for one in bindings]


def follow(source: Source, node: ast.expr) -> tuple[ast.expr | ast.FunctionDef, list[ast.Name]]:
    """What an expression stands for, and the chain of variables that leads to it."""
    if not isinstance(node, ast.Name) or (found := definition(source, node)) is None:
        return node, []
    end, chain = (found, []) if isinstance(found, ast.FunctionDef) else follow(source, found)
    return end, [node, *chain]


def other_uses(source: Source, use: ast.Name) -> list[ast.Name]:
    """Where else the value that reaches this use may be read."""
    own = set(_reaching(source, use))
    return [
        node
        for node in names_in(source.tree)
        if node.id == use.id and node is not use
        if isinstance(node.ctx, ast.Load) or isinstance(source.parents[node], ast.AugAssign)
        if not own.isdisjoint(_reaching(source, node))
    ]


def is_private(source: Source, chain: list[ast.Name]) -> bool:
    """Whether no other code reads these variables, so that their value is safe to edit."""
    return not any(other_uses(source, name) for name in chain)


def is_global(source: Source, use: ast.Name) -> bool:
    """Whether a variable is one of the module's, which another file can import."""
    bindings = _reaching(source, use)
    return any(isinstance(scope_of(source, binding), ast.Module) for binding in bindings)


def scope_of(source: Source, node: ast.AST) -> ast.AST:
    return next(_scopes(source, node))


def host_value(
    source: Source, node: ast.expr, passed: Mapping[str, ast.expr] | None = None
) -> Polynomial:
    """An integer as the text gives it. Two that are equal here are equal in every run.

    `passed` has the arguments of the function that the expression stands in.
    """
    if isinstance(node, ast.Name) and passed and node.id in passed:
        return host_value(source, passed[node.id])
    found, chain = follow(source, node)
    # A caller that is not in this file may pass something other than the default.
    given = [name for name in chain if isinstance(_reaching(source, name)[0], ast.arg)]
    match given[0] if given else found:
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() as sign, right):
            first, second = (host_value(source, side, passed) for side in (left, right))
            if isinstance(sign, ast.Mult):
                return first * second
            return first + second if isinstance(sign, ast.Add) else first - second
        case other if (number := constant(other)) is not None:
            return Polynomial.of(number)
        case other:
            return Polynomial.of(_identity(source, other, passed or {}))


def _identity(source: Source, node: ast.AST, passed: Mapping[str, ast.expr]) -> str:
    """An expression's text, with the assignments that each of its variables may come from."""
    if isinstance(node, ast.Name):
        if node.id in passed:
            return _identity(source, passed[node.id], {})
        return f"{node.id}{sorted(map(source.start, _reaching(source, node)))}"
    if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] not in _PURE:
        return f"the call at {source.start(node)}"
    if isinstance(node, ast.Attribute | ast.Subscript) and _is_set_nearby(source, node):
        return f"the member at {source.start(node)}"
    parts = (_identity(source, child, passed) for child in ast.iter_child_nodes(node))
    plain = [value for _, value in ast.iter_fields(node) if not isinstance(value, ast.AST | list)]
    return f"{type(node).__name__}{plain}({', '.join(parts)})"


def _is_set_nearby(source: Source, member: ast.expr) -> bool:
    """Whether its own function assigns a `self.n` or a `sizes[0]`."""
    nodes = ast.walk(scope_of(source, member))
    targets = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))
    return ast.unparse(member) in map(ast.unparse, targets)


def may_change(source: Source, node: ast.AST) -> set[str]:
    """The variables that an expression assigns, or gives to a call that may have an effect."""

    def is_harmless(call: ast.Call) -> bool:
        name = ast.unparse(call.func).rpartition(".")[2]
        is_known = qualified(source, call.func).startswith(("torch.", "triton.", "math."))
        return name in _PURE | _VIEWS or (is_known and not name.endswith("_"))

    return {
        name.id
        for part in ast.walk(node)
        if isinstance(part, ast.NamedExpr) or (isinstance(part, ast.Call) and not is_harmless(part))
        for name in names_in(part)
    }


def constant(node: ast.AST) -> int | None:
    """The value of `4096`, `1 << 12` and the like."""
    try:
        return evaluate(ast.unparse(node), {})
    except InputError:
        return None


def global_value(source: Source, node: ast.expr) -> object:
    """The value of a literal, or of a module's constant such as `EPS = tl.constexpr(1e-6)`."""
    found, chain = follow(source, node)
    if chain and not isinstance(scope_of(source, found), ast.Module):
        return None
    match found:
        case ast.Call(function, [given]) if builtin(source, function) == "constexpr":
            return literal(given)
    return literal(found) if isinstance(found, ast.expr) else None


def returned(function: ast.FunctionDef | ast.Lambda) -> ast.expr | None:
    """What a function with one `return` returns."""
    if isinstance(function, ast.Lambda):
        return function.body
    returns = returns_in(function)
    return returns[0].value if len(returns) == 1 else None


def _ancestors(source: Source, node: ast.AST) -> Iterator[ast.AST]:
    while node in source.parents:
        node = source.parents[node]
        yield node


def _scopes(source: Source, node: ast.AST) -> Iterator[ast.AST]:
    """Innermost first. Decorators and defaults belong to the scope around their function."""
    inner = node
    for outer in _ancestors(source, node):
        beside = inner in getattr(outer, "decorator_list", ()) or (
            isinstance(inner, ast.arguments) and not isinstance(node, ast.arg)
        )
        if isinstance(outer, _SCOPES) and not beside:
            yield outer
        inner = outer


def _reaching(source: Source, use: ast.Name) -> list[Binding]:
    """The bindings whose value a use may see."""
    bindings = source.bindings.get(use.id, [])
    named: list[Binding] = [binding for binding in bindings if isinstance(binding, Binding)]
    if len(named) < len(bindings):
        return named * 2
    deferred = False
    for scope in _scopes(source, use):
        if own := [binding for binding in named if scope_of(source, binding) is scope]:
            return own if deferred else _latest(source, use, own)
        deferred |= not isinstance(scope, ast.Lambda)
    return []


def _latest(source: Source, use: ast.Name, bindings: list[Binding]) -> list[Binding]:
    """The last binding that always runs before the use, and those that may run in between."""
    around = list(_ancestors(source, use))
    loops = {node for node in around if isinstance(node, ast.For | ast.While)}
    earlier = [binding for binding in bindings if source.start(binding) < source.start(use)]
    earlier = [
        binding
        for binding in earlier
        if source.parents[binding] not in around or not isinstance(binding, ast.Name)
    ]
    certain = [binding for binding in earlier if _dominates(source, binding, around)]
    if not certain:
        return bindings
    last = max(certain, key=source.start)
    loops.difference_update(_ancestors(source, last))
    return [
        binding
        for binding in bindings
        if (binding in earlier and source.start(binding) >= source.start(last))
        or not loops.isdisjoint(_ancestors(source, binding))
    ]


def _dominates(source: Source, binding: Binding, around: list[ast.AST]) -> bool:
    if isinstance(binding, ast.arg):
        return True
    statement = next(
        node for node in (binding, *_ancestors(source, binding)) if isinstance(node, ast.stmt)
    )
    block = source.block_of(statement)
    return any(node in block for node in around)


def _assigned_to(source: Source, target: ast.expr) -> ast.expr | None:
    match source.parents[target]:
        case ast.Assign([_], value) | ast.AnnAssign(value=ast.expr() as value):
            return value
        case ast.Tuple(targets) as together:
            values = _assigned_to(source, together)
            if isinstance(values, ast.Tuple) and len(values.elts) == len(targets):
                return values.elts[targets.index(target)]
    return None


def _default(source: Source, parameter: ast.arg) -> ast.expr | None:
    """A parameter's default, if the function is called in this file and never given another."""
    owner = scope_of(source, parameter)
    if not isinstance(owner, ast.FunctionDef):
        return None
    function = Function(source, owner)
    calls = [
        node
        for node in ast.walk(source.tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == owner.name
    ]
    passed = any(parameter.arg in function.arguments_of(call) for call in calls)
    return function.defaults.get(parameter.arg) if calls and not passed else None
