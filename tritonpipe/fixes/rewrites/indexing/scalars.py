"""What a kernel's text says about its integer scalars and its ranges."""

import ast
from collections.abc import Iterator, Mapping

from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin
from tritonpipe.fixes.edits.sub_blocks import is_sub_block_size
from tritonpipe.fixes.edits.syntax import assigned, literal, names_in

_INTEGER_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod)
_KEEP_WIDTH = ("min", "max", "minimum", "maximum", "cdiv", "range")


class Scalars:
    def __init__(self, function: Function, widths: Mapping[str, int]) -> None:
        """`widths` has the bits of each integer parameter, or of the integers that it points to."""
        self._function, self._source, self._widths = function, function.source, widths

    def name_of(self, call: ast.Call) -> tuple[str, list[ast.expr]]:
        """A function's name and its arguments, of which a method's owner is the first."""
        if name := builtin(self._source, call.func):
            return name, call.args
        if isinstance(call.func, ast.Attribute):
            return call.func.attr, [call.func.value, *call.args]
        return ast.unparse(call.func), call.args

    def width(self, node: ast.expr, seen: frozenset[str] = frozenset()) -> int:
        """The least number of bits of a signed integer scalar, and 0 for anything else."""
        match node:
            case ast.Constant(int()):
                return 32
            case ast.Name(name) if name in seen:
                return 64
            case ast.Name(name):
                own = [self._widths.get(name, 0)] * (name in self._function.parameters)
                values = self._values_of(name)
                return min([*own, *(self.width(one, seen | {name}) for one in values)], default=0)
            case ast.BinOp(left, op, right) if isinstance(op, _INTEGER_OPERATORS):
                return self._widest([left, right], seen)
            case ast.Call():
                name, arguments = self.name_of(node)
                if name in ("program_id", "num_programs"):
                    return 32
                if (
                    name in ("to", "cast")
                    and len(arguments) == 2
                    and self.width(arguments[0], seen)
                ):
                    return {"int32": 32, "int64": 64}.get(builtin(self._source, arguments[1]), 0)
                if name == "load" and arguments:
                    return self._loaded(arguments[0], seen)
                return self._widest(arguments, seen) if name in _KEEP_WIDTH else 0
        return 0

    def _widest(self, nodes: list[ast.expr], seen: frozenset[str]) -> int:
        widths = [self.width(node, seen) for node in nodes]
        return max(widths) if widths and all(widths) else 0

    def _loaded(self, pointer: ast.expr, seen: frozenset[str]) -> int:
        root = pointer
        while isinstance(root, ast.BinOp):
            root = root.left
        return self._widths.get(ast.unparse(root), 0) if self.width(pointer, seen) else 0

    def _values_of(self, name: str) -> Iterator[ast.expr]:
        for target in (node for node in assigned(self._function.node) if node.id == name):
            match self._source.parents[target]:
                case ast.Assign(_, value) | ast.AnnAssign(_, _, ast.expr() as value):
                    yield value
                case ast.AugAssign(_, op, value):
                    yield ast.BinOp(ast.Name(name), op, value)
                case ast.For(_, steps):
                    yield steps
                case _:
                    yield ast.Constant(None)

    def is_multiple(self, node: ast.expr, length: str) -> bool:
        """Whether it is a multiple of a range's length. Adding the range to it then cannot wrap."""
        match node:
            case ast.BinOp(left, ast.Mult(), right):
                return self.is_multiple(left, length) or self.is_multiple(right, length)
            case ast.BinOp(left, ast.Add(), right):
                return self.is_multiple(left, length) and self.is_multiple(right, length)
            case ast.Call(_, [start, _, step]) if self.name_of(node)[0] == "range":
                return self.is_multiple(start, length) and self.is_multiple(step, length)
            case ast.Name(name) if name != length and not self._is_split_into(name, length):
                values = list(self._values_of(name))
                names = (part.id for value in values for part in names_in(value))
                is_plain = name not in (*self._function.parameters, *names)
                return is_plain and bool(values) and all(self._is_direct(v, length) for v in values)
        return isinstance(node, ast.Name) or ast.unparse(node) in ("0", length)

    def _is_direct(self, value: ast.expr, length: str) -> bool:
        """It looks through one assignment only, since variables may depend on each other."""
        counted = value.args[::2] if isinstance(value, ast.Call) else [value]
        own = {node.id for node in assigned(self._function.node)} - {length}
        is_flat = not any(name.id in own for part in counted for name in names_in(part))
        return is_flat and self.is_multiple(value, length)

    def _is_split_into(self, block: str, length: str) -> bool:
        return any(is_sub_block_size(value, block) for value in self._values_of(length))

    def definition(self, use: ast.expr, at: ast.AST) -> ast.Assign | None:
        """The one assignment that a variable comes from, if its value can be written at `at`."""
        if not isinstance(use, ast.Name):
            return None
        changed: set[str] = set()
        for statement in self._before(at):
            names = {node.id for node in assigned(statement)}
            if use.id in names:
                if not (isinstance(statement, ast.Assign) and names == {use.id}):
                    return None
                reads = {name.id for name in names_in(statement.value)}
                loads = "load(" in ast.unparse(statement.value)
                return None if loads or reads & (changed | names) else statement
            changed |= names
        return None

    def _before(self, node: ast.AST) -> Iterator[ast.stmt]:
        """What may run before a node, the latest first. That includes all of a loop around it."""
        while node is not self._function.node:
            parent = self._source.parents[node]
            for body in (getattr(parent, "body", None), getattr(parent, "orelse", None)):
                if isinstance(body, list) and node in body:
                    yield from reversed(body[: body.index(node)])
            if isinstance(parent, ast.For | ast.While):
                yield parent
            node = parent

    def length_of(self, node: ast.expr) -> ast.expr | None:
        """The length of `tl.arange(0, length)`."""
        if isinstance(node, ast.Call) and builtin(self._source, node.func) == "arange":
            return node.args[1] if len(node.args) == 2 and literal(node.args[0]) == 0 else None
        return None
