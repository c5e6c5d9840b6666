"""Follows the block's axis through an expression. It refuses whatever it does not know."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.dtypes import is_index
from tritonpipe.fixes.analysis.polynomial import Polynomial, Symbols, arithmetic
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin
from tritonpipe.fixes.edits.source import Node, Unfixable
from tritonpipe.fixes.rewrites.rows import values
from tritonpipe.fixes.rewrites.rows.steps import Step
from tritonpipe.fixes.rewrites.rows.values import LANE, UNKNOWN, Precision, Shape, Value

_KEEP_TYPE = language.names("""Add Sub Mult Div USub UAdd abs ceil clamp cos div_rn erf exp exp2
    expm1 fdiv floor fma log log1p log2 max maximum min minimum rsqrt sigmoid sin sqrt sqrt_rn tanh
    zeros_like""")
_KEEP_INTEGERS = language.names("cdiv max maximum min minimum")
_KEEP_ZERO = language.names("Add Sub Mult USub abs")


@dataclass
class BlockFacts:
    """What the reading of a kernel leaves for the writing of its passes."""

    block: str
    size: Polynomial | None = None
    symbols: Symbols = field(default_factory=Symbols)
    values: dict[ast.AST, Value] = field(default_factory=dict)
    starts: set[ast.expr] = field(default_factory=set)
    """The ranges and offsets that must move to the start of the sub-block."""
    sizes: set[ast.expr] = field(default_factory=set)
    """The lengths that must become the sub-block's."""
    spellings: dict[ast.AST, str] = field(default_factory=dict)
    """What stands for a reduction, or for the dtype of lanes, outside a pass."""


class Expressions(ABC):
    def __init__(self, function: Function, found: BlockFacts, variables: dict[str, Value]) -> None:
        self.function, self.found, self.variables = function, found, variables
        self.step = Step(function.node, ())
        self.is_conditional = False
        """Whether the expression at hand may be skipped, as in `a if test else b`."""

    @abstractmethod
    def call(self, node: ast.Call) -> Value: ...

    def refuse(self, node: Node, reason: str) -> Unfixable:
        return Unfixable(reason, self.function.source.place(node))

    def value(self, node: ast.expr) -> Value:
        self.found.values[node] = found = self._value(node)
        return found

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(name) if name in self.variables:
                self.step.reads.add(name)
                return self.variables[name]
            case ast.Constant(int(number)):
                return Value(Polynomial.of(int(number)), is_index=True, is_static=True)
            case ast.Name(name):
                # A helper's global is not the kernel's parameter of the same name.
                symbol = Polynomial.of(f"<{name} of {self.function.source.path}>")
                return Value(symbol, is_static=True)
            case ast.Constant() | ast.JoinedStr():
                return Value(Polynomial.of(ast.unparse(node)), is_static=True)
            case ast.Attribute():
                return self._attribute(node)
            case ast.BinOp(left, op, right):
                return self.binary(node, op, self.value(left), self.value(right))
            case ast.UnaryOp(op, operand):
                return self.elementwise(node, type(op).__name__, [self.value(operand)])
            case ast.Compare(left, [op], [right]):
                return self._comparison(node, op, self.value(left), self.value(right))
            case ast.BoolOp(op, [first, *others]):
                operands = [self.value(first), *self._conditionally(others)]
                return self.elementwise(node, type(op).__name__, operands)
            case ast.IfExp(test, body, orelse):
                return self.either(node, self.value(test), *self._conditionally([body, orelse]))
            case ast.Subscript(owner, index):
                return self._subscript(node, self.value(owner), index)
            case ast.Call():
                return self.call(node)
            case ast.Tuple(members) | ast.List(members):
                group = self.elementwise(node, "tuple", list(map(self.value, members)))
                if not group.shape:
                    return group
        raise self.refuse(node, f"fix cannot follow the block through `{ast.unparse(node)}`")

    def _conditionally(self, nodes: list[ast.expr]) -> list[Value]:
        outer, self.is_conditional = self.is_conditional, True
        found = list(map(self.value, nodes))
        self.is_conditional = outer
        return found

    def _attribute(self, node: ast.Attribute) -> Value:
        owner = self.value(node.value)
        if node.attr == "T" and len(owner.shape) == 2:
            return replace(owner, shape=owner.shape[::-1])
        if owner.is_wide and node.attr != "dtype":
            raise self.refuse(node, f"`.{node.attr}` would not be the same for a sub-block")
        is_spelled = owner.in_pass and bool(owner.dtype) and node.attr == "dtype"
        is_spelled &= isinstance(node.value, ast.Name)
        if is_spelled:
            self.found.spellings[node] = owner.dtype
        number = self.found.symbols.of(ast.unparse(node), owner.number)
        return Value(number, is_static=True, in_pass=owner.in_pass and not is_spelled)

    def _subscript(self, node: ast.expr, owner: Value, index: ast.expr) -> Value:
        items = list(map(ast.unparse, index.elts if isinstance(index, ast.Tuple) else [index]))
        if not owner.shape and not {":", "None"} & set(items):
            member = self.elementwise(node, "member", [owner, self.value(index)])
            return replace(member, roots=frozenset({UNKNOWN}))
        if not set(items) <= {":", "None"}:
            raise self.refuse(node, "fix cannot follow this change of shape")
        axes = iter(owner.shape)
        named = [next(axes, "1") if item == ":" else "1" for item in items]
        return replace(owner, shape=(*named, *axes))

    def binary(self, node: Node, op: ast.operator, left: Value, right: Value) -> Value:
        result = self.elementwise(node, type(op).__name__, [left, right])
        if isinstance(op, ast.BitAnd):
            return replace(result, bounds=left.bounds | right.bounds)
        is_integer = left.is_index and right.is_index and not isinstance(op, ast.Div)
        result = replace(result, is_index=is_integer, dtype=self._promoted(op, left, right))
        if isinstance(op, ast.Add | ast.Sub):
            result = replace(result, roots=left.roots | right.roots)
        exact = arithmetic(type(op).__name__, left.number, right.number)
        return replace(result, number=exact) if exact and (is_integer or result.roots) else result

    def _promoted(self, op: ast.operator, left: Value, right: Value) -> str:
        """Leaves it to Triton which type two types give."""
        is_plain = all(side.dtype and "(" not in side.dtype for side in (left, right))
        if not (is_plain and isinstance(op, ast.Add)):
            return ""
        zeros = self.function.spell("language.zeros")
        return f"({zeros}([1], {left.dtype}) + {zeros}([1], {right.dtype})).dtype"

    def _comparison(self, node: ast.expr, op: ast.cmpop, left: Value, right: Value) -> Value:
        result = self.elementwise(node, type(op).__name__, [left, right])
        if isinstance(op, ast.Is | ast.IsNot):
            return replace(result, shape=(), is_static=True)
        bound = right.number - left.number + Polynomial.of(LANE)
        if isinstance(op, ast.Lt) and left.shape.count("1") + 1 == len(left.shape):
            is_bound = left.is_wide and not right.shape and LANE not in bound.inputs
            return replace(result, bounds=frozenset({bound} if is_bound else ()))
        return result

    def elementwise(self, node: Node, name: str, operands: Sequence[Value]) -> Value:
        shape = self.broadcast(node, operands)
        result = Value(
            self.found.symbols.of(name, *(operand.number for operand in operands)),
            shape,
            is_static=all(operand.is_static for operand in operands),
            in_pass=any(operand.in_pass for operand in operands),
            is_uneven=any(operand.is_uneven for operand in operands)
            and not any(operand.shape == shape and not operand.is_uneven for operand in operands),
        )
        if name in _KEEP_ZERO:
            zero_from = frozenset.intersection(*(operand.zero_from for operand in operands))
            result = replace(result, zero_from=zero_from)
        if name in _KEEP_INTEGERS and all(operand.is_index for operand in operands):
            return replace(result, is_index=True)
        if name in language.TESTS or name == "Not" or result.is_static:
            return result
        typed = operands[1:] if name == "where" else operands
        if name not in _KEEP_TYPE and name != "where":
            is_integer = all(operand.is_index for operand in operands)
            return result if is_integer else values.untyped(result)
        return replace(
            result,
            roots=values.merged_roots(*typed) if name == "where" else frozenset(),
            precision=max(operand.precision for operand in typed),
            doubles=frozenset(dtype for operand in typed for dtype in operand.doubles),
        )

    def either(self, node: Node, test: Value, first: Value, second: Value) -> Value:
        number = self.found.symbols.of("either", test.number, first.number, second.number)
        merged = values.either(first, second, number, self.broadcast(node, [first, second]))
        is_static = test.is_static and first.is_static and second.is_static
        return replace(merged, is_static=is_static, in_pass=merged.in_pass or test.in_pass)

    def broadcast(self, node: Node, operands: Sequence[Value]) -> Shape:
        shape = values.broadcast(*(operand.shape for operand in operands))
        if shape is None:
            reason = f"another axis of this tensor must be {self.found.block} long too"
            raise self.refuse(node, reason)
        return shape

    def cast(self, node: ast.expr, written: ast.expr, dtype: ast.expr) -> Value:
        name = builtin(self.function.source, dtype)
        operand, target = self.value(written), self.value(dtype)
        # Lanes that a caller scales by a float may round to one address.
        keeps_lanes = not operand.is_wide or operand.roots or is_index(self.function, written)
        if operand.is_index and keeps_lanes and name in ("int32", "int64"):
            return replace(operand, is_static=False, dtype=ast.unparse(dtype))
        result = self.elementwise(node, "cast", [operand, target])
        is_pointer = "pointer_type" in ast.unparse(dtype) or bool(operand.roots and not name)
        roots = frozenset({UNKNOWN} if is_pointer else ())
        return self.typed(
            replace(result, roots=roots, is_static=False, zero_from=operand.zero_from), dtype
        )

    def typed(self, value: Value, dtype: ast.expr) -> Value:
        name = builtin(self.function.source, dtype)
        value = replace(values.untyped(value), dtype=ast.unparse(dtype) if name else "")
        if name in ("float32", "float16", "bfloat16"):
            precision = Precision.FP32 if name == "float32" else Precision.FLOAT
            return replace(value, precision=precision, doubles=frozenset())
        if name.startswith(("int", "uint")):
            return replace(value, doubles=frozenset(), is_index=True)
        return value
