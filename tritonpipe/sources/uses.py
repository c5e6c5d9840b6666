"""How a kernel's text uses each of its parameters, from which their types are inferred."""

import ast
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from tritonpipe.model.bundle import Bundle

Use = Literal[
    "address",  # Offsets are added to it, and the sum is read or written.
    "offset",  # It is added to an address, or sizes a range.
    "number",  # It is multiplied or compared.
    "data",  # It is stored, or combined with what was loaded.
    "condition",
    "dtype",
    "dot",  # It is an operand of `tl.dot`.
]
# A variable's name, or `*name` for what is loaded through it.
Uses = dict[str, set[Use]]

_ADDRESS_KEYWORDS = ("pointer", "base")
_TAKE_AN_ADDRESS = ("load", "store", "atomic_", "make_block_ptr", "make_tensor_descriptor")
_GIVE_THEIR_FIRST = ("advance", "multiple_of", "max_contiguous", "trans", "broadcast_to")
_TAKE_SIZES = ("range", "arange", "static_range", "cdiv")


def uses_in(bundle: Bundle) -> Uses:
    """Of the kernel's parameters, including the uses that its callees make of them."""
    return _Function(bundle, bundle.name, ()).uses


class _Function:
    """Follows each use backwards through assignments, in whatever order they run."""

    def __init__(self, bundle: Bundle, key: str, callers: tuple[str, ...]) -> None:
        self._bundle, self._callers = bundle, (*callers, key)
        self._definition = bundle.definitions[key]
        source = self._definition["source"]
        tree = ast.parse("if True:\n" + textwrap.indent(source, " "))
        function = next(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
        self.parameters = [argument.arg for argument in function.args.args]
        self.uses: Uses = defaultdict(set)
        self._values: dict[str, list[ast.expr]] = defaultdict(list)
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        for name, value in (pair for node in nodes for pair in _assignments(node)):
            self._values[name].append(value)
        # What is a number has to be known before the terms of an address are told apart.
        for node in nodes:
            self._note_numbers(node)
        for node in nodes:
            if isinstance(node, ast.Call):
                self._note_call(node)

    def _note_numbers(self, node: ast.AST) -> None:
        match node:
            case ast.BinOp(left, op, right):
                if not isinstance(op, ast.Add | ast.Sub):
                    self._mark_each("number", left, right)
                for one, other in ((left, right), (right, left)):
                    if isinstance(one, ast.Name) and self._is_loaded(other):
                        self.uses[one.id].add("data")
            case ast.Compare(left, [op, *_], others) if not isinstance(op, ast.Is | ast.IsNot):
                self._mark_each("number", left, *others)
            case ast.If(test) | ast.IfExp(test):
                self._mark_each("condition", test)
            case ast.Call(args=arguments) if _called(node) in _TAKE_SIZES:
                self._mark_each("offset", *arguments)

    def _note_call(self, call: ast.Call) -> None:
        name, keywords = _called(call), {keyword.arg: keyword.value for keyword in call.keywords}
        if key := self._callee(call):
            callee = _Function(self._bundle, key, self._callers)
            positional = zip(callee.parameters, call.args, strict=False)
            for parameter, value in (*positional, *keywords.items()):
                for use in callee.uses[str(parameter)]:
                    self._mark(value, use, set())
                for base in self._bases(value, set()):
                    self.uses[f"*{base}"] |= callee.uses[f"*{parameter}"]
        elif name.startswith(_TAKE_AN_ADDRESS) and (address := _address(call)):
            self._mark(address, "address", set())
            self._mark_each("offset" if name.startswith("make") else "data", *call.args[1:2])
        elif name == "dot":
            self._mark_each("dot", *call.args[:2])
        dtypes = [*call.args[:1]] if name == "to" else []
        self._mark_each("dtype", *dtypes, *filter(None, [keywords.get("dtype")]))

    def _mark_each(self, use: Use, *nodes: ast.expr) -> None:
        for node in nodes:
            self._mark(node, use, set())

    def _mark(self, node: ast.expr, use: Use, seen: set[tuple[str, Use]]) -> None:
        match node:
            case ast.Name(name) if (name, use) not in seen:
                self.uses[name].add(use)
                seen.add((name, use))
                for value in self._values[name]:
                    self._mark(value, use, seen)
            case ast.BinOp(left, ast.Add() | ast.Sub(), right) if use == "address":
                base, offset = (left, right) if self._bases(left, set()) else (right, left)
                self._mark(base, use, seen)
                self._mark(offset, "offset", seen)
            case ast.Call() if _called(node) == "load" and (address := _address(node)):
                for name in self._bases(address, set()):
                    self.uses[f"*{name}"].add(use)
            case _:
                for part in _carriers(node, use):
                    self._mark(part, use, seen)

    def _bases(self, node: ast.expr, seen: set[str]) -> list[str]:
        """The parameters that an expression may point into."""
        match node:
            case ast.Name(name) if name in self.parameters:
                return [] if self.uses[name] & {"number", "offset"} else [name]
            case ast.Name(name) if name not in seen:
                seen.add(name)
                return [base for value in self._values[name] for base in self._bases(value, seen)]
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return self._bases(left, seen) or self._bases(right, seen)
            case ast.Call() if _called(node).startswith("make_") and (address := _address(node)):
                return self._bases(address, seen)
        return [base for part in _carriers(node, "address") for base in self._bases(part, seen)]

    def _is_loaded(self, node: ast.expr, seen: frozenset[str] = frozenset()) -> bool:
        """Whether it comes from memory, or has a fraction."""
        for part in ast.walk(node):
            if isinstance(part, ast.Call) and _called(part) in ("load", "dot", "rand"):
                return True
            if isinstance(part, ast.Constant) and isinstance(part.value, float):
                return True
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} - seen
        values = [value for name in names for value in self._values[name]]
        return bool(values) and self._is_loaded(ast.Tuple(values), seen | names)

    def _callee(self, call: ast.Call) -> str | None:
        value = self._definition["names"].get(getattr(call.func, "id", None))
        key = value.get("function") if isinstance(value, dict) else None
        is_function = key and "source" in self._bundle.definitions[key]
        return key if is_function and key not in self._callers else None


def _assignments(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
            yield name, value
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            for target, member in zip(targets, values, strict=False):
                yield from _assignments(ast.Assign([target], member))
        case ast.AugAssign(ast.Name(name) as target, op, value):
            yield name, ast.BinOp(target, op, value)


def _carriers(node: ast.expr, use: Use) -> list[ast.expr]:
    """The parts of an expression that are used as the whole is."""
    match node:
        case ast.Subscript(value) | ast.UnaryOp(_, value):
            return [value]
        case ast.IfExp(_, body, orelse):
            return [body, orelse]
        case ast.BoolOp(_, values) | ast.Tuple(values) | ast.List(values):
            return values
        case ast.BinOp(left, _, right) if use in ("offset", "number"):
            return [left, right]
        case ast.Call(ast.Attribute(value, "to")) if use not in ("dot", "data"):
            return [value]
        case ast.Call(args=[first, *_]) if _called(node) in _GIVE_THEIR_FIRST:
            return [first]
    return []


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _address(call: ast.Call) -> ast.expr | None:
    named = (keyword.value for keyword in call.keywords if keyword.arg in _ADDRESS_KEYWORDS)
    return next(iter([*named, *call.args]), None)
