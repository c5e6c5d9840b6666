"""Reads a module once, and turns each operation into a closure."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import IR_DTYPES
from tritonpipe.emulator.errors import NotEmulated
from tritonpipe.emulator.frames import Block, Frame, Function, Region, Step
from tritonpipe.emulator.registry import Compute, Form, Registry
from tritonpipe.emulator.values import Type
from tritonpipe.ir import Module, Operation, Value, attribute, mlir, nested, user_location

DYNAMIC = -(2**63)
"""Stands for an operand in a list of sizes, strides or offsets."""

_POINTEE = re.compile(r"!tt\.(?:ptr|tensordesc)<(?:tensor<)?(?:\d+x)*(!tt\.ptr|\w+)")


class Op:
    """What a builder is told about an operation. Its closure must not use `operation`."""

    def __init__(self, operation: Operation, scope: "_Scope") -> None:
        self.operation = operation
        self.name: str = operation.name
        self.location = user_location(operation)
        self.operands = [scope.type_of(value) for value in operation.operands]
        self.results = [scope.type_of(value) for value in operation.results]
        self._scope = scope

    @property
    def result(self) -> Type:
        return self.results[0]

    @cached_property
    def regions(self) -> list[Region]:
        return [self._scope.region(region) for region in self.operation.regions]

    def get(self, name: str, default: Any = None) -> Any:
        """An attribute as a number, string or list. One of a dialect's own kind is its text."""
        held = attribute(self.operation, name)
        return default if held is None else _plain(held)

    def groups(self) -> list[range]:
        """The positions of the operands in each group that the operation declares."""
        ends = np.cumsum([0, *self.get("operandSegmentSizes")]).tolist()
        return list(map(range, ends, ends[1:]))

    def inner(self, operation: Operation) -> "Op":
        """An operation in one of its regions."""
        return Op(operation, self._scope)

    def function(self, name: str) -> Function:
        return self._scope.functions[name]

    def reachable(self) -> Iterator[Operation]:
        """The operations inside this one, and inside the functions that they call."""
        pending, uncalled = [self.operation], dict(self._scope.functions.operations)
        while pending:
            for inner in nested(pending.pop()):
                yield inner
                if (callee := attribute(inner, "callee")) is not None and callee.value in uncalled:
                    pending.append(uncalled.pop(callee.value))

    def unsupported(self, detail: str = "") -> NotEmulated:
        return NotEmulated(self.name, self.location, detail)


class Functions:
    """The functions of a module by name, each prepared when it is first asked for."""

    def __init__(self, module: Module, registry: Registry) -> None:
        self.registry = registry
        self.operations: dict[str, Operation] = {
            op.attributes["sym_name"].value: op for op in module.walk("tt.func", "func.func")
        }
        self._prepared: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if name not in self._prepared:
            if name not in self.operations or not len(self.operations[name].regions[0].blocks):
                raise NotEmulated(name)
            scope = _Scope(self)
            body = scope.region(self.operations[name].regions[0])
            self._prepared[name] = Function(name, body, len(scope.types))
        return self._prepared[name]


class _Scope:
    """Gives each value of a function its place in a frame."""

    def __init__(self, functions: Functions) -> None:
        self.functions = functions
        self.types: list[Type] = []
        self._slots: dict[Value, int] = {}

    def slot(self, value: Value) -> int:
        if value not in self._slots:
            self._slots[value] = len(self.types)
            self.types.append(read_type(value.type))
        return self._slots[value]

    def type_of(self, value: Value) -> Type:
        return self.types[self.slot(value)]

    def region(self, region: Any) -> Region:
        sources = list(region.blocks)
        first_inner = len(self.types)
        blocks = [self._block(source, sources) for source in sources]
        children = [view.operation for source in sources for view in source.operations]
        inner = (op for child in children for op in (child, *nested(child)))
        used = {self.slot(value) for op in inner for value in op.operands}
        defined = [slot for block in blocks for slot in block.arguments]
        defined += (slot for block in blocks for step in block.steps for slot in step.results)
        exits = [block for block in blocks if block.branch is None]
        return Region(
            blocks,
            arguments=[self.types[slot] for block in blocks[:1] for slot in block.arguments],
            results=[self.types[slot] for block in exits[:1] for slot in block.outputs],
            captured=[(slot, self.types[slot].rank) for slot in used if slot < first_inner],
            defined=[(slot, self.types[slot].rank) for slot in defined],
        )

    def _block(self, source: Any, siblings: list[Any]) -> Block:
        block = Block([self.slot(argument) for argument in source.arguments])
        for view in source.operations:
            op = Op(view.operation, self)
            if op.name not in self.functions.registry.entries:
                raise op.unsupported()
            form, build = self.functions.registry.entries[op.name]
            try:
                compute = build(op)
            except NotEmulated as error:
                error.location = error.location or op.location
                raise
            operands = [self.slot(value) for value in op.operation.operands]
            results = [self.slot(value) for value in op.operation.results]
            if form in (Form.PURE, Form.FRAMED):
                run = _bind(compute, form is Form.FRAMED, operands, results)
                described = op.name, op.location, results, op.results, operands, op.operands
                block.steps.append(Step(run, *described, op.operation))
                continue
            block.outputs, block.location = operands, op.location
            if form is Form.BRANCH:
                block.branch = compute
                block.successors = [siblings.index(target) for target in op.operation.successors]
        return block


def _bind(
    compute: Compute, is_framed: bool, operands: list[int], results: list[int]
) -> Callable[[Frame, list[Any]], None]:
    """Connects a function to a frame's values. The commonest forms avoid building a list."""
    result = results[0] if len(results) == 1 else None
    if result is not None and not is_framed and len(operands) in (1, 2):
        first, last = operands[0], operands[-1]

        def unary(frame: Frame, values: list[Any]) -> None:
            values[result] = compute(values[first])

        def binary(frame: Frame, values: list[Any]) -> None:
            values[result] = compute(values[first], values[last])

        return unary if len(operands) == 1 else binary

    # Given one slot, `itemgetter` would return no sequence.
    only = slice(operands[0], operands[0] + 1) if operands else slice(0)
    gather = itemgetter(*operands) if len(operands) > 1 else itemgetter(only)

    def general(frame: Frame, values: list[Any]) -> None:
        given = gather(values)
        made = compute(frame, *given) if is_framed else compute(*given)
        if result is not None:
            values[result] = made
        elif results:
            for slot, value in zip(results, made, strict=True):
                values[slot] = value

    return general


def read_type(type: Any) -> Type:
    is_shaped = isinstance(type, mlir.ShapedType) and type.has_rank
    element = str(type.element_type if is_shaped else type)
    pointee = _POINTEE.match(element)
    name = pointee[1].replace("!tt.ptr", "i64") if pointee else element
    dtype = IR_DTYPES.get(name, np.dtype(object))
    return Type(tuple(type.shape) if is_shaped else (), dtype, pointee is not None, str(type))


def _plain(held: Any) -> Any:
    if isinstance(held, mlir.UnitAttr):
        return True
    if isinstance(held, mlir.ArrayAttr):
        return [_plain(item) for item in held]
    if isinstance(held, mlir.DenseI32ArrayAttr | mlir.DenseI64ArrayAttr | mlir.DenseBoolArrayAttr):
        return list(held)
    kinds = mlir.BoolAttr | mlir.IntegerAttr | mlir.FloatAttr | mlir.StringAttr
    return held.value if isinstance(held, kinds | mlir.FlatSymbolRefAttr) else str(held)
