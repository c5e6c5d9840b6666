"""Runs a kernel's source on abstract values, through its branches, loops and helpers."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, Generic, TypeVar

from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin, qualified
from tritonpipe.fixes.edits.source import Node, Unfixable
from tritonpipe.fixes.edits.workspace import Workspace

V = TypeVar("V")

_PYTHON_BUILTINS = {"min": "minimum", "max": "maximum", "abs": "abs", "float": "float"}
_LOOPS = {"range", "static_range", "parallel"}
_ZERO, _ONE = ast.Constant(0), ast.Constant(1)
_MIN_ITERATIONS, _MAX_ITERATIONS = 4, 64
"""How often a loop's body is run to reach a fixed point."""


@dataclass(frozen=True)
class Operation(Generic[V]):
    """A call, method or operator. An operator has the name of its `ast` class, such as `Add`."""

    node: ast.expr
    name: str
    nodes: list[ast.expr]
    """What is passed by position, with a method's receiver first."""
    keywords: dict[str, ast.expr]
    operands: list[V]
    """The values of `nodes`, then those of `keywords`."""

    def argument(self, position: int, keyword: str) -> ast.expr | None:
        return self.nodes[position] if position < len(self.nodes) else self.keywords.get(keyword)


class Walker(ABC, Generic[V]):
    """Both arms of a branch are taken, unless `outcome` knows which one runs."""

    def __init__(self, workspace: Workspace, kernel: Function) -> None:
        self.workspace = workspace
        self.kernel = kernel
        self.function = kernel
        self.values: dict[ast.expr, V] = {}
        """The latest value of each expression."""
        self.conditions: list[V] = []
        """The tests and loop counters that decide whether the current statement runs."""
        self.calls: dict[ast.Call, tuple[Function, Function]] = {}
        """The calls that lead to the current function, each with its caller and its callee."""
        self._variables: dict[str, Any] = {}
        self._returned: list[Any] = []

    @abstractmethod
    def leaf(self, node: ast.expr) -> V:
        """A literal or a global."""

    @abstractmethod
    def apply(self, operation: Operation[V]) -> V: ...

    @abstractmethod
    def either(self, first: V, second: V) -> V: ...

    @abstractmethod
    def counter(self, loop: ast.For, start: V, stop: V, step: V) -> V: ...

    def carried(self, before: V, after: V) -> V:
        """A loop-carried variable that one iteration takes from `before` to `after`."""
        return self.either(before, after)

    def is_stable(self, before: V, after: V) -> bool:
        """Whether an iteration that changed a variable like this found out nothing new."""
        return before == after

    def stored(self, value: V) -> V:
        """A hook for an assignment with no annotation, which turns a number into a tensor."""
        return value

    def decides(self, node: ast.expr, test: V) -> None:
        """A hook that is called with the condition of each branch and `while` loop."""

    def outcome(self, test: V) -> bool | None:
        return None

    def known(self, node: ast.expr) -> V | None:
        """A hook that gives an expression's value directly, so that it is not evaluated."""
        return None

    def identity(self, node: ast.expr) -> object:
        """The same in each iteration, though an augmented assignment gets a new node in each."""
        span = node.lineno, node.col_offset, node.end_lineno, node.end_col_offset
        return self.function.node, span

    def refuse(self, node: Node, reason: str) -> Unfixable:
        return Unfixable(reason, self.function.source.place(node))

    def run(self, function: Function, arguments: dict[str, Any]) -> Any:
        """A value here is a `V`, or a Python tuple of values."""
        caller = self.function, self._variables, self._returned
        self.function, self._variables, self._returned = function, {}, []
        defaults = {name: self._evaluate(node) for name, node in function.defaults.items()}
        self._variables = defaults | arguments
        self._run_all(function.body)
        returned = self._returned or [self.leaf(ast.Constant(None))]
        self.function, self._variables, self._returned = caller
        return reduce(self._merge, returned)

    def _run_all(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._run_one(statement)

    def _run_one(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([target], value) | ast.AnnAssign(target, value=ast.expr() as value):
                self._assign(target, self._evaluate(value))
            case ast.AugAssign(target, operator, value):
                node = ast.copy_location(ast.BinOp(target, operator, value), statement)
                self._assign(target, self._evaluate(node))
            case ast.Expr(value):
                self._evaluate(value)
            case ast.Return(ast.expr() as value):
                self._returned.append(self._evaluate(value))
            case ast.If(test, body, orelse):
                with self._under(test) as taken:
                    if taken is None:
                        self._run_either(body, orelse)
                    else:
                        self._run_all(body if taken else orelse)
            case ast.For(_, ast.Call(function) as bounds) if self._is_range(function):
                self._run_loop(statement, bounds)
            case ast.While(test, body):
                for iteration in self._to_fixed_point(statement):
                    with self._under(test):
                        self._run_iteration(body, iteration)
            case ast.Pass() | ast.Assert() | ast.Return() | ast.AnnAssign():
                pass
            case _:
                raise self.refuse(statement, "fix cannot follow this kind of statement")

    def _is_range(self, node: ast.expr) -> bool:
        return (builtin(self.function.source, node) or ast.unparse(node)) in _LOOPS

    @contextmanager
    def _under(self, test: ast.expr) -> Iterator[bool | None]:
        self.conditions.append(self.value(test))
        self.decides(test, self.conditions[-1])
        yield self.outcome(self.conditions[-1])
        self.conditions.pop()

    def _run_either(self, first: list[ast.stmt], second: list[ast.stmt]) -> None:
        before = dict(self._variables)
        self._run_all(first)
        taken, self._variables = self._variables, before
        self._run_all(second)
        for name, value in taken.items():
            self._variables[name] = self._merge(self._variables.get(name, value), value)

    def _run_loop(self, loop: ast.For, bounds: ast.Call) -> None:
        # These are the names of `tl.range`'s parameters.
        given = dict(zip(("arg1", "arg2", "step"), bounds.args, strict=False))
        given |= {keyword.arg or "**": keyword.value for keyword in bounds.keywords}
        if "arg1" not in given or "**" in given:
            raise self.refuse(loop, "fix cannot tell the bounds of this loop")
        ends = (given["arg1"], given["arg2"]) if "arg2" in given else (_ZERO, given["arg1"])
        start, stop, step = map(self.value, (*ends, given.get("step", _ONE)))
        self.conditions.append(self.counter(loop, start, stop, step))
        for iteration in self._to_fixed_point(loop):
            self._assign(loop.target, self.conditions[-1])
            self._run_iteration(loop.body, iteration)
        self.conditions.pop()

    def _to_fixed_point(self, loop: ast.For | ast.While) -> Iterator[int]:
        """Numbers the iterations. In `a, b, c = b, c, d`, a change takes several to reach `a`."""
        for iteration in range(_MAX_ITERATIONS):
            before = dict(self._variables)
            yield iteration
            if iteration + 1 >= _MIN_ITERATIONS and all(
                self.is_stable(self._single(value), self._single(self._variables[name]))
                for name, value in before.items()
            ):
                return
        raise self.refuse(loop, "fix cannot follow the variables that this loop carries")

    def _run_iteration(self, body: list[ast.stmt], iteration: int) -> None:
        """Runs one iteration. A variable that only the first one changes is not loop-carried."""
        before, join = dict(self._variables), self.carried if iteration else self.either
        self._run_all(body)
        for name, value in before.items():
            if self._variables[name] != value:
                merged = self._single(value), self._single(self._variables[name])
                self._variables[name] = join(*merged)

    def _merge(self, first: Any, second: Any) -> Any:
        if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
            return tuple(map(self._merge, first, second))
        return first if first == second else self.either(self._single(first), self._single(second))

    def _single(self, value: Any) -> V:
        if isinstance(value, tuple):
            members = [self._single(member) for member in value] or [self.leaf(ast.Constant(None))]
            return reduce(self.either, members)
        single: V = value
        return single

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                is_annotated = isinstance(self.function.source.parents[target], ast.AnnAssign)
                is_kept = is_annotated or isinstance(value, tuple)
                self._variables[name] = value if is_kept else self.stored(value)
            case ast.Tuple(targets) | ast.List(targets):
                members = value if isinstance(value, tuple) else [value] * len(targets)
                for element, member in zip(targets, members, strict=False):
                    self._assign(element, member)
            case _:
                raise self.refuse(target, "fix cannot follow this kind of assignment")

    def value(self, node: ast.expr) -> V:
        return self._single(self._evaluate(node))

    def _evaluate(self, node: ast.expr) -> Any:
        value = self.known(node) or self._compute(node)
        self.values[node] = self._single(value)
        return value

    def _compute(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name) if name in self._variables:
                return self._variables[name]
            case ast.Tuple(members) | ast.List(members):
                return tuple(map(self._evaluate, members))
            case ast.BinOp(left, operator, right):
                return self._operate(node, type(operator).__name__, [left, right])
            case ast.Compare(left, [comparison], [right]):
                return self._operate(node, type(comparison).__name__, [left, right])
            case ast.Compare(left, _, others):
                return self._operate(node, "Compare", [left, *others])
            case ast.BoolOp(connective, members):
                return self._operate(node, type(connective).__name__, members)
            case ast.UnaryOp(sign, operand):
                return self._operate(node, type(sign).__name__, [operand])
            case ast.IfExp(test, body, orelse):
                with self._under(test) as taken:
                    arms = [body, orelse] if taken is None else [body if taken else orelse]
                    return reduce(self._merge, map(self._evaluate, arms))
            case ast.Subscript(owner):
                return self._operate(node, "Subscript", [owner])
            case ast.Attribute(owner, name) if not self._is_global(owner):
                return self._operate(node, name, [owner])
            case ast.Call():
                return self._call(node)
            case ast.Constant() | ast.Name() | ast.Attribute() | ast.JoinedStr():
                return self.leaf(node)
        raise self.refuse(node, "fix cannot follow this kind of expression")

    def _is_global(self, node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id not in self._variables

    def _call(self, node: ast.Call) -> Any:
        source, function = self.function.source, node.func
        keywords = {keyword.arg or "**": keyword.value for keyword in node.keywords}
        if isinstance(function, ast.Attribute) and not self._is_global(function):
            return self._operate(node, function.attr, [function.value, *node.args], keywords)
        if ".libdevice." in qualified(source, function):
            return self._operate(node, "libdevice", node.args, keywords)
        name = builtin(source, function)
        if not name and self._is_global(function):
            if helper := self.function.helper_called(self.workspace, node):
                return self._enter(node, helper)
            name = _PYTHON_BUILTINS.get(ast.unparse(function), "")
        return self._operate(node, name or f"{ast.unparse(function)}()", node.args, keywords)

    def _enter(self, call: ast.Call, helper: Function) -> Any:
        if call in self.calls:
            raise self.refuse(call, "fix cannot follow a function that calls itself")
        passed = {
            name: self._evaluate(argument) for name, argument in helper.arguments_of(call).items()
        }
        self.calls[call] = self.function, helper
        result = self.run(helper, passed)
        del self.calls[call]
        return result

    def _operate(
        self,
        node: ast.expr,
        name: str,
        nodes: list[ast.expr],
        keywords: dict[str, ast.expr] | None = None,
    ) -> V:
        operands = [self.value(operand) for operand in (*nodes, *(keywords or {}).values())]
        return self.apply(Operation(node, name, nodes, keywords or {}, operands))
