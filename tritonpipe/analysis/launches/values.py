"""Gives a form to an element of any integer or pointer, on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

from tritonpipe.analysis.launches import integers
from tritonpipe.analysis.launches.algebra import Algebra
from tritonpipe.analysis.launches.forms import Form, Kind, Variable
from tritonpipe.analysis.launches.loops import Loops
from tritonpipe.analysis.launches.symbols import Index, Number, Pointer, Scope, Symbol
from tritonpipe.ir import (
    INDUCTION,
    MERGE,
    PARAMETER,
    Module,
    Node,
    Operation,
    ValueFlow,
    attribute,
    constant,
    nested,
    shape,
)


class Loaded(NamedTuple):
    """Where a loaded variable came from."""

    op: Operation
    pointer: Pointer


class Values:
    def __init__(
        self, module: Module, grid: Sequence[int], arguments: Mapping[Node, Symbol]
    ) -> None:
        self.flow, self.algebra, self.loops = module.analysis(ValueFlow), Algebra(), Loops(self)
        self.functions = {op.attributes["sym_name"].value: op for op in module.walk("tt.func")}
        self._grid, self._arguments = grid, arguments
        self._known: dict[tuple[Node, Index, Scope], Symbol] = {}

    def of(self, node: Node, index: Index, scope: Scope) -> Symbol:
        index, scope = index if node.type.is_tensor else (), self.loops.trimmed(scope, node)
        if (key := (node, index, scope)) not in self._known:
            self._known[key] = self._compute(*key) or self.unknown(node, scope)
        return self._known[key]

    def number(self, node: Node, index: Index, scope: Scope) -> Number:
        symbol = self.of(node, index, scope)
        assert isinstance(symbol, Number)
        return symbol

    def pointer(self, node: Node, index: Index, scope: Scope) -> Pointer:
        symbol = self.of(node, index, scope)
        return symbol if isinstance(symbol, Pointer) else Pointer()

    def signed(self, node: Node, index: Index, scope: Scope) -> Form:
        return integers.stored(self.algebra, self.number(node, index, scope), node.type.bits)

    def operands(self, op: Operation) -> list[Node]:
        return [self.flow[operand] for operand in op.operands]

    def unknown(
        self, node: Node, scope: Scope, kind: Kind = "unknown", source: object = None
    ) -> Symbol:
        if node.type.is_pointer or "tensordesc" in node.type.element:
            return Pointer()
        half = 1 << node.type.bits - 1
        low, high = (-half, half - 1) if half > 1 else (0, 1)
        return Number(Variable(kind, low, high, (), source or node, scope).form, kind, node)

    def _compute(self, node: Node, index: Index, scope: Scope) -> Symbol | None:
        op, inputs = node.op, node.inputs
        if (moved := self._moved(node, index)) is not None:
            return self.of(inputs[0], moved, scope)
        if node.kind in integers.OPERATIONS:
            operands = tuple(self.number(source, index, scope) for source in inputs)
            is_integer = inputs[0].type.element.startswith("i")
            return integers.compute(self.algebra, node, operands) if is_integer else None
        if node.kind == PARAMETER:
            if scope:
                return self.of(self.operands(scope[-1])[node.value.arg_number], index, scope[:-1])
            return self._arguments.get(node) or self.unknown(node, scope, "argument")
        if node.kind in (INDUCTION, MERGE) and op.name in ("scf.for", "scf.while"):
            return self.loops.value(node, index, scope)
        match node.kind:
            case "arith.constant" if isinstance(held := constant(node.value), int):
                return Number(Form(held & 1 if node.type.bits == 1 else held), "constant", node)
            case "tt.make_range":
                return Number(index[0] + op.attributes["start"].value, "range", node)
            case "tt.get_program_id":
                axis = op.attributes["axis"].value
                return Number(self.algebra.program(axis, self._grid[axis]), "program", node)
            case "tt.get_num_programs":
                return Number(Form(self._grid[op.attributes["axis"].value]), "constant", node)
            case "arith.select":
                return self._selected(node, inputs, index, scope)
            case "merge" if op.name == "scf.if" and len(inputs) == 2:
                return self._selected(node, [*self.operands(op), *inputs], index, scope)
            case "tt.load" if not node.type.is_pointer:
                return self._loaded(node, index, scope)
            case "tt.call":
                callee = self.functions[op.attributes["callee"].value]
                exits = [inner for inner in nested(callee) if inner.name == "tt.return"]
                if len(exits) == 1:
                    returned = self.operands(exits[0])[node.value.result_number]
                    return self.of(returned, index, (*scope, op))
            case "tt.addptr" | "tt.advance" | "tt.make_tensor_ptr" | "tt.make_tensor_descriptor":
                return self._derived_pointer(node, index, scope)
        return None

    def _moved(self, node: Node, index: Index) -> Index | None:
        """Which element of its operand this is, if the operation only moves elements."""
        match node.kind:
            case "tt.splat":
                return ()
            case "tt.bitcast" if node.type.is_pointer or node.inputs[0].type.element[0] == "i":
                return index
            case "tt.broadcast":
                sizes = node.inputs[0].type.shape
                return tuple(at if n > 1 else Form() for at, n in zip(index, sizes, strict=True))
            case "tt.expand_dims":
                axis = node.op.attributes["axis"].value
                return index[:axis] + index[axis + 1 :]
            case "tt.trans":
                order = list(node.op.attributes["order"])
                return tuple(index[order.index(axis)] for axis in range(len(order)))
            case "tt.reshape" | "tt.unsplat" if attribute(node.op, "allow_reorder") is None:
                sizes = node.type.shape
                flat = sum((at * prod(sizes[axis + 1 :]) for axis, at in enumerate(index)), Form())
                moved: Index = ()
                for size in reversed(shape(node.inputs[0].value)):
                    flat, position = self.algebra.floor_divide(flat, size or 1)
                    moved = (position, *moved)
                return moved
        return None

    def _selected(self, node: Node, parts: list[Node], index: Index, scope: Scope) -> Symbol | None:
        truth = self.number(parts[0], index, scope)
        if not truth.form.terms:
            return self.of(parts[1 if truth.form.constant else 2], index, scope)
        match [self.of(arm, index, scope) for arm in parts[1:]]:
            case Number() as chosen, Number() as other:
                form = self.algebra.select(truth.form, chosen.form, other.form)
                return Number(form, "select", node, (chosen, other))
            case Pointer() as chosen, Pointer() as other:
                if replace(chosen, bytes=other.bytes) == other:
                    form = self.algebra.select(truth.form, chosen.bytes, other.bytes)
                    return replace(chosen, bytes=form)
        return None

    def _loaded(self, node: Node, index: Index, scope: Scope) -> Symbol:
        address, *masking = node.inputs
        pointer = self.pointer(address, index, scope)
        value = self.unknown(node, scope, "loaded", Loaded(node.op, pointer))
        if len(masking) < 2 or not isinstance(value, Number):
            return value
        mask, other = (self.number(source, index, scope).form for source in masking)
        return replace(value, form=self.algebra.select(mask, value.form, other))

    def _derived_pointer(self, node: Node, index: Index, scope: Scope) -> Pointer:
        base = self.pointer(node.inputs[0], index, scope)
        numbers = tuple(self.signed(source, index, scope) for source in node.inputs[1:])
        if node.kind == "tt.addptr":
            return replace(base, bytes=base.bytes + numbers[0] * node.type.bytes)
        if node.kind == "tt.advance":
            return replace(base, offsets=tuple(map(Form.__add__, base.offsets, numbers)))
        rank = len(numbers) // (3 if node.kind == "tt.make_tensor_ptr" else 2)
        sizes, strides, offsets = (numbers[at * rank : (at + 1) * rank] for at in range(3))
        return replace(base, shape=sizes, strides=strides, offsets=offsets)
