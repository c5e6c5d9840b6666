"""What each of Triton's functions does to the block's axis."""

import ast
from abc import abstractmethod
from dataclasses import dataclass, replace

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.edits.imports import builtin, qualified
from tritonpipe.fixes.edits.syntax import assigned, literal
from tritonpipe.fixes.rewrites.rows.expressions import Expressions
from tritonpipe.fixes.rewrites.rows.steps import Access
from tritonpipe.fixes.rewrites.rows.values import LANE, UNKNOWN, Shape, Value, untyped

_PYTHON = language.PYTHON_BUILTINS | {"isinstance"}


@dataclass(frozen=True)
class Call:
    node: ast.Call
    name: str
    positional: list[ast.expr]
    """A method's owner comes first."""

    @property
    def arguments(self) -> list[ast.expr]:
        return [*self.positional, *(keyword.value for keyword in self.node.keywords)]

    def get(self, position: int, name: str) -> ast.expr | None:
        named = (keyword.value for keyword in self.node.keywords if keyword.arg == name)
        return next(named, self.positional[position] if position < len(self.positional) else None)


class Calls(Expressions):
    @abstractmethod
    def helper(self, node: ast.Call) -> Value: ...

    @abstractmethod
    def along_axis(self, call: Call) -> Value: ...

    def call(self, node: ast.Call) -> Value:
        source, function = self.function.source, node.func
        if name := builtin(source, function):
            call = Call(node, name, node.args)
            if {"libdevice", "math"} & set(qualified(source, function).split(".")):
                return self._elementwise(call)
            return self._builtin(call)
        if isinstance(function, ast.Attribute) and not qualified(source, function):
            return self._builtin(Call(node, function.attr, [function.value, *node.args]))
        if isinstance(function, ast.Name) and function.id in _PYTHON - set(source.bindings):
            return self._elementwise(Call(node, function.id, node.args))
        return self.helper(node)

    def required(self, call: Call, position: int, name: str) -> ast.expr:
        if (node := call.get(position, name)) is None:
            raise self.refuse(call.node, f"this call gives `{call.name}` no `{name}`")
        return node

    def _builtin(self, call: Call) -> Value:
        node, name = call.node, call.name
        match name:
            case "arange":
                return self._arange(call)
            case "program_id" | "num_programs":
                return replace(self._elementwise(call), is_static=False, is_index=True)
            case "to" | "cast":
                operand = self.required(call, 0, "input")
                return self.cast(node, operand, self.required(call, 1, "dtype"))
            case "zeros" | "full":
                return self._filled(call)
            case "constexpr":
                return self.value(self.required(call, 0, "value"))
            case "expand_dims" | "trans" | "broadcast_to":
                return self._reshaped(call)
            case "make_block_ptr":
                return self._block_pointer(call)
            case "where" if literal(call.get(2, "y")) == 0:
                result = self._elementwise(call)
                return replace(result, zero_from=self.found.values[call.arguments[0]].bounds)
            case "dot":
                return self._dot(call)
            case "debug_barrier":
                self.step.is_fence = True
                return Value(Polynomial.of(0))
        if name in language.HINTS:
            return self._hinted(call)
        if name == "load" or name == "store" or name.startswith("atomic_"):
            return self._access(call)
        if name in language.ALONG_AN_AXIS:
            return self.along_axis(call)
        if name in language.ELEMENTWISE | language.CHECKS or name.startswith("is_"):
            return self._elementwise(call)
        raise self.refuse(node, f"`{name}` is not known to be element-wise")

    def _elementwise(self, call: Call) -> Value:
        return self.elementwise(call.node, call.name, list(map(self.value, call.arguments)))

    def _length(self, node: ast.expr) -> str:
        found, length = self.found, self.value(node)
        if found.size is None and ast.unparse(node) == found.block and length.is_static:
            found.size = length.number
        if length.number != found.size:
            return ast.unparse(node)
        found.sizes.add(node)
        return LANE

    def _members(self, node: ast.expr) -> list[ast.expr]:
        if not isinstance(node, ast.Tuple | ast.List):
            raise self.refuse(node, f"`{ast.unparse(node)}` is not written out as a tuple")
        return node.elts

    def _range(self, start: ast.expr, length: ast.expr) -> Value:
        axis = self._length(length)
        if axis == LANE:
            self.found.starts.add(start)
        number = Polynomial.of(LANE if axis == LANE else f"<range of {axis}>")
        return Value(number, (axis,), is_index=True, in_pass=axis == LANE)

    def _arange(self, call: Call) -> Value:
        if literal(call.get(0, "start")) != 0:
            shifted = self._elementwise(call)
            return replace(shifted, shape=(UNKNOWN,), is_static=False, is_index=True)
        return self._range(call.node, self.required(call, 1, "end"))

    def _filled(self, call: Call) -> Value:
        shape = tuple(map(self._length, self._members(self.required(call, 0, "shape"))))
        fill = [self.required(call, 1, "value")] if call.name == "full" else []
        dtype = self.required(call, 1 + len(fill), "dtype")
        value = self.elementwise(call.node, call.name, list(map(self.value, [*fill, dtype])))
        in_pass = value.in_pass or LANE in shape
        return self.typed(replace(value, shape=shape, is_static=False, in_pass=in_pass), dtype)

    def _hinted(self, call: Call) -> Value:
        operand = self.value(self.required(call, 0, "input"))
        hint = self.required(call, 1, "values")
        if not operand.is_wide:
            self.value(hint)
        elif operand.shape != (LANE,) or self._length(hint) != LANE:
            raise self.refuse(call.node, f"this `{call.name}` may not hold for a sub-block")
        return operand

    def _reshaped(self, call: Call) -> Value:
        operand = self.value(self.required(call, 0, "input"))
        shape, axis = operand.shape, literal(call.get(1, "axis"))
        if call.name == "broadcast_to":
            written = call.arguments[1:]
            lengths = self._members(written[0]) if len(written) == 1 else written
            target = Value(operand.number, tuple(map(self._length, lengths)))
            shape = self.broadcast(call.node, [operand, target])
        elif call.name == "expand_dims" and isinstance(axis, int):
            at = axis % (len(shape) + 1)
            shape = (*shape[:at], "1", *shape[at:])
        elif call.name == "trans" and len(shape) == 2 and len(call.arguments) == 1:
            shape = shape[::-1]
        else:
            raise self.refuse(call.node, "fix cannot follow this change of shape")
        return replace(operand, shape=shape, in_pass=operand.in_pass or LANE in shape)

    def _block_pointer(self, call: Call) -> Value:
        pointer = self.value(self.required(call, 0, "base"))
        names = ("shape", "strides", "offsets", "block_shape")
        tuples = (self._members(self.required(call, at, name)) for at, name in enumerate(names, 1))
        number, shape = pointer.number, list[str]()
        for limit, stride, offset, length in zip(*tuples, strict=False):
            self.value(limit)
            within = self._range(offset, length)
            number += (self.value(offset).number + within.number) * self.value(stride).number
            shape += within.shape
        self.broadcast(call.node, [pointer := replace(pointer, number=number, shape=tuple(shape))])
        return replace(pointer, in_pass=pointer.in_pass or pointer.is_wide)

    def _dot(self, call: Call) -> Value:
        left, right, *others = map(self.value, call.arguments)
        if LANE in left.shape[-1:] + right.shape[-2:-1]:
            raise self.refuse(call.node, f"`dot` sums over the {self.found.block} elements")
        shape: Shape = left.shape[:-1] + right.shape[-1:]
        factors = [replace(factor, shape=shape) for factor in (left, right)]
        return self.elementwise(call.node, "dot", [*factors, *others])

    def _access(self, call: Call) -> Value:
        node, writes = call.node, call.name != "load"
        operands = {argument: self.value(argument) for argument in call.arguments}
        pointer = operands[self.required(call, 0, "pointer")]
        pointer = replace(pointer, roots=pointer.roots or frozenset({UNKNOWN}))
        mask = operands.get(call.get(1 + writes, "mask") or node)
        result = self.elementwise(node, call.name, list(operands.values()))
        volatile = call.get(7, "volatile")
        is_volatile = volatile is not None and literal(volatile) is not False
        synchronizes = is_volatile or (call.name.startswith("atomic") and not self._only_sums(call))
        if result.in_pass and synchronizes:
            raise self.refuse(node, f"what this `{call.name}` reads depends on when it runs")
        if writes and result.in_pass and not result.is_wide:
            raise self.refuse(
                node, "this uses the dtype of a block, which is known only inside a pass"
            )
        if writes and result.in_pass and (not pointer.is_wide or pointer.is_uneven):
            raise self.refuse(node, "this writes to one address for the whole block")
        self.step.accesses.append(Access(node, pointer, mask, writes or is_volatile, synchronizes))
        trips = (Polynomial.of(parent.trip) for parent in self.step.parents if parent.trip)
        number = self.found.symbols.of(node, result.number, *trips)
        result = untyped(replace(result, number=number, is_static=False))
        if mask and not writes and literal(call.get(2, "other")) == 0:
            result = replace(result, zero_from=mask.bounds)
        root, *others = pointer.roots
        if others or root == UNKNOWN or not self._stays_a_pointer(root):
            return result
        dtype = f"{root}.dtype.element_ty"
        return replace(result, dtype=dtype, doubles=frozenset({dtype}))

    def _only_sums(self, call: Call) -> bool:
        """Whether an atomic gathers data. Any other may be a lock or a signal."""
        operand = self.found.values[self.required(call, 1, "val")]
        is_data = operand.in_pass or operand.precision or operand.doubles
        is_dropped = isinstance(self.function.source.parents[call.node], ast.Expr)
        return bool(is_data) and is_dropped and call.name not in ("atomic_cas", "atomic_xchg")

    def _stays_a_pointer(self, name: str) -> bool:
        """Whether the parameter is only ever moved, so that its type can be asked for anywhere."""
        for node in assigned(self.function.node):
            match node.id == name and self.function.source.parents[node]:
                case False | ast.AugAssign():
                    pass
                case ast.Assign(_, ast.BinOp() as sum) if ast.unparse(sum).startswith(f"{name} + "):
                    pass
                case _:
                    return False
        return True
