"""Writes out the calls that hide a reduction, a range or an access, so that passes can split it.

The new statements go on the caller's line, before a `;`. So a refusal names the user's own line,
and the writer later gives each statement its own.
"""

import ast
import copy
from collections.abc import Iterator, Mapping
from itertools import count

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin, called_name, qualified
from tritonpipe.fixes.edits.source import ATOMS, Edit
from tritonpipe.fixes.edits.syntax import assigned
from tritonpipe.fixes.edits.workspace import Workspace

_MAX_CALLS = 32
_NOT_ELEMENTWISE = {*language.ALONG_AN_AXIS, "arange", "load"}
_SIMPLE = ast.Assign | ast.AugAssign | ast.Expr


def inlined(workspace: Workspace, function: Function) -> Function:
    for _ in range(_MAX_CALLS):
        expansions = (_Call(workspace, function, *both).edits() for both in _calls(function))
        if not (edits := next(filter(None, expansions), None)):
            break
        function = function.edited(edits)
    return function


def _calls(function: Function) -> Iterator[tuple[ast.stmt, ast.Call]]:
    """Those that can run before the rest of their statement."""
    for statement in ast.walk(function.node):
        if isinstance(statement, _SIMPLE) and "atomic_" not in ast.unparse(statement):
            nodes = list(ast.walk(statement))
            choices = (node for node in nodes if isinstance(node, ast.IfExp | ast.BoolOp))
            skipped = {node for choice in choices for node in ast.walk(choice)}
            for node in nodes:
                if isinstance(node, ast.Call) and node not in skipped:
                    yield statement, node


class _Call:
    def __init__(
        self, workspace: Workspace, function: Function, statement: ast.stmt, call: ast.Call
    ) -> None:
        self._workspace, self._function, self._source = workspace, function, function.source
        self._statement, self._call = statement, call
        self._lines: dict[str, str] = {}
        """The new assignments, by their variables."""

    def edits(self) -> list[Edit]:
        source, call = self._source, self._call
        helper = self._function.helper_called(self._workspace, call)
        if builtin(source, call.func) == "softmax" and len(call.args) == 1 and not call.keywords:
            result = self._softmax(call.args[0])
        elif helper and self._can_inline(helper):
            result = self._body(helper)
        else:
            return []
        is_bare = isinstance(result, (*ATOMS, ast.Tuple))
        is_bare |= isinstance(source.parents[call], ast.stmt | ast.Call)
        text = ast.unparse(result) if is_bare else f"({ast.unparse(result)})"
        if isinstance(result, ast.Tuple) and isinstance(source.parents[call], ast.Assign):
            text = text[1:-1]
        lines = "".join(f"{name} = {value}; " for name, value in self._lines.items())
        return [source.insert(source.start(self._statement), lines), source.replace(call, text)]

    def _softmax(self, argument: ast.expr) -> ast.expr:
        """As Triton defines it."""
        row = argument if isinstance(argument, ast.Name) else self._assign("scores", argument)
        names = {name: self._function.spell(f"language.{name}") for name in ("exp", "max", "sum")}
        shifted = _parsed(f"{names['exp']}(row - {names['max']}(row, 0))", {"row": row})
        weights = self._assign("numerator", shifted)
        return _parsed(f"row / {names['sum']}(row, 0)", {"row": weights})

    def _can_inline(self, helper: Function) -> bool:
        """It must be plain assignments and a `return`, whose global names mean the same here."""
        *steps, last = helper.body
        nodes = [node for statement in helper.body for node in ast.walk(statement)]
        called = {called_name(helper.source, node) for node in nodes if isinstance(node, ast.Call)}
        own = {*helper.parameters, *(node.id for node in assigned(helper.node))}
        free = (node for node in nodes if isinstance(node, ast.Name) and node.id not in own)
        given = helper.defaults | helper.arguments_of(self._call)
        return (
            isinstance(last, ast.Return)
            and last.value is not None
            and all(map(_assignment, steps))
            and given.keys() == set(helper.parameters)
            and all(isinstance(value, ast.Constant) for value in helper.defaults.values())
            and not called.isdisjoint(_NOT_ELEMENTWISE)
            and not any(name.startswith(("store", "atomic_", "debug_barrier")) for name in called)
            and all(self._means_the_same(helper, name) for name in free)
        )

    def _means_the_same(self, helper: Function, name: ast.Name) -> bool:
        function = self._function
        if function.binding_count(name.id):
            return False
        if helper.source.path == self._source.path:
            return True
        meaning = qualified(helper.source, name)
        is_known = meaning.startswith("triton") or name.id in language.PYTHON_BUILTINS
        return is_known and meaning == qualified(self._source, name)

    def _body(self, helper: Function) -> ast.expr:
        given = helper.defaults | helper.arguments_of(self._call)
        values = {name: self._passed(name, value) for name, value in given.items()}
        *steps, last = helper.body
        for name, value in filter(None, map(_assignment, steps)):
            values[name] = self._assign(name, _substituted(value, values))
        assert isinstance(last, ast.Return)
        assert last.value is not None
        return _substituted(last.value, values)

    def _passed(self, name: str, argument: ast.expr) -> ast.expr:
        """Only a call gets a variable, since an assignment would turn a constant into a tensor."""
        calls = (node for node in ast.walk(argument) if isinstance(node, ast.Call))
        if any(ast.unparse(call.func) not in language.PYTHON_BUILTINS for call in calls):
            return self._assign(name, argument)
        return argument

    def _assign(self, wanted: str, value: ast.expr) -> ast.Name:
        names = (f"{wanted}{number if number > 1 else ''}" for number in count(1))
        fresh = self._function.fresh_name
        name = next(one for one in names if one not in self._lines and fresh(one) == one)
        self._lines[name] = ast.unparse(value)
        return ast.Name(name, ast.Load())


def _assignment(statement: ast.stmt) -> tuple[str, ast.expr] | None:
    match statement:
        case ast.Assign([ast.Name(name)], value):
            return name, value
        case ast.AugAssign(ast.Name(name), operator, value):
            return name, ast.BinOp(ast.Name(name, ast.Load()), operator, value)
    return None


def _parsed(text: str, values: Mapping[str, ast.expr]) -> ast.expr:
    return _substituted(ast.parse(text, mode="eval").body, values)


def _substituted(node: ast.expr, values: Mapping[str, ast.expr]) -> ast.expr:
    class Substitution(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.expr:
            return values.get(name.id, name)

    result: ast.expr = Substitution().visit(copy.deepcopy(node))
    return result
