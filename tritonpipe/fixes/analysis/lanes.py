"""Follows the lanes of one block through a kernel, to see whether any depends on another.

A lane is one element's position in the block.

`tl.arange(0, BLOCK)` is read as `INDEX - TILE * BLOCK`, where TILE numbers the blocks and INDEX
numbers the elements of all of them. A value from which TILE and BLOCK cancel is the same for
every block size, however the kernel spells it. Where the kernel loops over sub-blocks of SUB
elements, `tl.arange(0, SUB)` is that minus `SUB_INDEX * SUB`, and SUB_INDEX must cancel too.

`rewrites.rows` also follows the block, but for another purpose. It allows reductions, so it keeps
statements and types, and it counts lanes from the start of their own block.
"""

import ast
from dataclasses import replace

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.dtypes import is_index
from tritonpipe.fixes.analysis.polynomial import Polynomial, Symbol, Symbols, arithmetic
from tritonpipe.fixes.analysis.traces import (
    COMPUTED,
    INDEX,
    SUB_BLOCK,
    TILE,
    TRIP,
    Access,
    LaneValue,
    Shape,
    Trace,
    broadcast,
)
from tritonpipe.fixes.analysis.walker import Operation, Walker
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.edits.sub_blocks import is_sub_block_size
from tritonpipe.fixes.edits.syntax import literal, returns_in
from tritonpipe.fixes.edits.workspace import Workspace

_number = Polynomial.of
_SUB = _number(SUB_BLOCK)
_SUB_INDEX = _number(Symbol("<part>", frozenset({TILE})))
_SHAPED = (".zeros", ".full", ".broadcast_to")
_ZERO, _ONE = _number(0), _number(1)


class LaneAnalysis(Walker[LaneValue]):
    """`axis` is the grid's axis that numbers the blocks. With None, only a loop can.

    `sub_block` names the parameter that is the size of sub-blocks, if there is one.
    """

    def __init__(
        self,
        workspace: Workspace,
        kernel: Function,
        block: str,
        axis: int | None,
        sub_block: str = "",
    ) -> None:
        super().__init__(workspace, kernel)
        self.trace = Trace()
        self._block, self._axis = block, axis
        self._size = _number(int(block) if block.isdigit() else block)
        self._symbols = Symbols()
        # The operands behind some symbols: of a minimum, of a comparison, and of a division.
        # A comparison is true where all its margins are positive.
        self._least: dict[Polynomial, list[Polynomial]] = {}
        self._margins: dict[Polynomial, list[Polynomial]] = {}
        self._quotients: dict[Polynomial, list[Polynomial]] = {}
        self._columns: dict[Polynomial, Symbol] = {}
        self._other_sizes: dict[tuple[ast.expr, ...], Function] = {}
        """The lengths that are not the block's, each after the calls that lead to it."""
        self.run(
            kernel,
            {
                name: LaneValue(_SUB if name == sub_block else _number(name))
                for name in kernel.parameters
            },
        )
        # A call tells its helper of one sub-block, which then stands for each of these lengths.
        for (*calls, size), function in self._other_sizes.items():
            if size in self.trace.sizes and all(call in self.trace.calls for call in calls):
                reason = f"this length is {block} in only some calls"
                raise Unfixable(reason, function.source.place(size))

    def known(self, node: ast.expr) -> LaneValue | None:
        """The size that `tiling` gives sub-blocks, which divides any block."""
        if isinstance(node, ast.IfExp) and is_sub_block_size(node, self._block):
            self.trace.sub_block_size = node
            return LaneValue(_SUB)
        return None

    def leaf(self, node: ast.expr) -> LaneValue:
        value, source = literal(node), self.function.source
        if isinstance(node, ast.Name) and (
            node.id in self.kernel.parameters or source.path != self.kernel.source.path
        ):
            # A helper's global is not what the kernel means by that name.
            return LaneValue(_number(f"<{node.id} of {source.path}>"))
        return LaneValue(_number(value if isinstance(value, int) else ast.unparse(node)))

    def either(self, first: LaneValue, second: LaneValue) -> LaneValue:
        return self._changed(first, second)

    def carried(self, before: LaneValue, after: LaneValue) -> LaneValue:
        return self._changed(before, after, _number(TRIP))

    def is_stable(self, before: LaneValue, after: LaneValue) -> bool:
        """A carried value gets a new symbol in each iteration, so only its inputs are compared."""
        return after.value.inputs <= before.value.inputs and after.shape == before.shape

    def _changed(self, first: LaneValue, second: LaneValue, *causes: Polynomial) -> LaneValue:
        step, tests = second.value - first.value, (test.value for test in self.conditions)
        change = self._stepping(step, "either", step, *tests, *causes)
        return LaneValue(first.value + change, broadcast(first.shape, second.shape))

    def _stepping(self, step: Polynomial, what: object, *parts: Polynomial) -> Polynomial:
        """A symbol that grows by `step`, if it changes between trips."""
        symbol = self._symbols.symbol(what, *parts)
        if TRIP in symbol.inputs:
            self.trace.steps[symbol.name] = step
        return _number(symbol)

    def decides(self, node: ast.expr, test: LaneValue) -> None:
        margins = self._margins.get(test.value, ())
        start = _number(TILE) * self._size
        match self.function.source.parents[node], margins:
            case ast.If(_, [ast.Return(None)], []), [margin] if not self._depends(start - margin):
                self.trace.guards.add(start - margin + _ONE)
            case ast.If(_, body, []), [margin] if not self._depends(
                start + margin
            ) and not returns_in(*body):
                self.trace.guards.add(start + margin)
            case _:
                self._require_free(node, test.value, "this test")

    def counter(
        self, loop: ast.For, start: LaneValue, stop: LaneValue, step: LaneValue
    ) -> LaneValue:
        first, last, stride = start.value, stop.value, step.value
        by_program = self._symbols.of("program_id", _ZERO) * self._size
        by_grid = self._symbols.of("num_programs", _ZERO) * self._size
        if (first, stride) == (by_program, by_grid):
            # Between them, the programs take every block.
            first, stride, self.trace.steps_by_grid = _ZERO, self._size, True
        if (first, stride) == (_ZERO, _ONE) and last in self._quotients:
            counter = self._step_number(_ZERO, *self._quotients[last])
        else:
            number = self._step_number(first, last, stride)
            counter = number and first + number * stride
        if counter is None:
            counter = self._stepping(stride, loop, first, last, stride, _number(TRIP))
            self._require_free(loop.iter, counter, "this loop")
        return LaneValue(counter)

    def _step_number(
        self, first: Polynomial, last: Polynomial, stride: Polynomial
    ) -> Polynomial | None:
        """The symbol for the iteration number, if this is a loop over blocks or sub-blocks."""
        if stride == _SUB and (first, last) == (_ZERO, self._size):
            self.trace.has_sub_blocks = True
            return _SUB_INDEX
        if (
            stride == self._size
            and self._axis is None
            and not any(map(self._depends, (first, last)))
        ):
            self.trace.loop_bounds.add(last - first)
            return _number(TILE)
        return None

    def apply(self, operation: Operation[LaneValue]) -> LaneValue:
        result = self._result(operation)
        if sum(result.shape) > 1:
            raise self.refuse(operation.node, f"two axes of this tensor are {self._block} long")
        return result

    def _result(self, operation: Operation[LaneValue]) -> LaneValue:
        name, operands = operation.name, operation.operands
        match name:
            case "program_id" | "num_programs":
                return LaneValue(self._program(operation))
            case "arange":
                return self._arange(operation)
            case "make_block_ptr":
                return self._block_pointer(operation)
            case "Add" | "Sub" | "Mult":
                return self._arithmetic(operation)
            case "Lt" | "LtE" | "Gt" | "GtE":
                return self._comparison(operation)
            case "Or" if operands[0].value == _SUB:
                return operands[0]
            case "shape" if self._gives_shape(operation.node):
                return LaneValue(_number(name), operands[0].shape)
            case "BitAnd" | "And":
                bounds = frozenset(bound for operand in operands for bound in operand.bounds)
                columns = frozenset(column for operand in operands for column in operand.columns)
                return replace(self._elementwise(operation), bounds=bounds, columns=columns)
            case "to" | "cast" if self._keeps_index(operation):
                return operands[0]
            case _ if name == "constexpr" or name in language.HINTS:
                for hint in operation.nodes[1:]:
                    self._note_size(hint)
                return operands[0]
            case "Subscript" | "expand_dims" | "trans" | "T" | "broadcast_to":
                return replace(operands[0], shape=self._rearranged(operation))
            case "zeros" | "full":
                shape = operation.argument(0, "shape")
                fill = operation.argument(1, "value") if name == "full" else None
                value = self.values[fill].value if fill else _ZERO
                return LaneValue(value, self._shape(shape or operation.node))
            case "dtype" | "type" | "pointer_type":
                return LaneValue(self._symbols.of(name, _number(COMPUTED)))
            case "dot":
                return self._dot(operation)
        if name in language.ACCESSES:
            return self._access(operation)
        if name in language.ALONG_AN_AXIS:
            return self._along_axis(operation)
        if name in language.INERT:
            return LaneValue(_number(name))
        if name in language.ELEMENTWISE:
            return self._elementwise(operation)
        reason = f"`{name}` is not known to be element-wise"
        raise self.refuse(operation.node, reason)

    def _keeps_index(self, cast: Operation[LaneValue]) -> bool:
        """Elements that are scaled by a float may round to one address."""
        operand = cast.argument(0, "input")
        if operand is None or not ast.unparse(cast.node).endswith(("int32)", "int64)")):
            return False
        is_fixed = self.values[operand].value.inputs.isdisjoint({INDEX, TILE})
        return is_fixed or is_index(self.function, operand)

    def _depends(self, value: Polynomial) -> bool:
        return not value.inputs.isdisjoint({TILE, self._block})

    def _require_free(self, node: ast.expr, value: Polynomial, what: str) -> None:
        if self._depends(value) and self.trace.dependence is None:
            reason = f"{what} would not be the same with another {self._block}"
            self.trace.dependence = self.refuse(node, reason)

    def _elementwise(self, operation: Operation[LaneValue]) -> LaneValue:
        operands = operation.operands
        what = ast.unparse(operation.node.func) if isinstance(operation.node, ast.Call) else ""
        value = self._symbols.of((operation.name, what), *(operand.value for operand in operands))
        if operation.name == "minimum":
            self._least[value] = [operand.value for operand in operands[:2]]
        if operation.name in ("cdiv", "FloorDiv") and len(operands) == 2:
            self._quotients[value] = [operand.value for operand in operands]
        if operation.name == "FloorDiv" and operands[1].value == _number(2):
            self.trace.halves[value] = operands[0].value
        return LaneValue(value, broadcast(*(operand.shape for operand in operands)))

    def _program(self, operation: Operation[LaneValue]) -> Polynomial:
        axis = operation.operands[0].value
        if axis.inputs:
            raise self.refuse(operation.node, "this axis of the grid is not a literal")
        if self._axis is None or axis != _number(self._axis):
            return self._symbols.of(operation.name, axis)
        return _number(TILE) if operation.name == "program_id" else self._symbols.of("", self._size)

    def _arithmetic(self, operation: Operation[LaneValue]) -> LaneValue:
        left, right = (operand.value for operand in operation.operands)
        result = self._elementwise(operation)
        return replace(result, value=arithmetic(operation.name, left, right) or result.value)

    def _comparison(self, operation: Operation[LaneValue]) -> LaneValue:
        low, high = (operand.value for operand in operation.operands)
        if operation.name.startswith("G"):
            low, high = high, low
        strictness = _number(operation.name.endswith("E"))
        margins = [limit - low + strictness for limit in self._least.get(high, [high])]
        # No element lies past the end of its own block.
        to_end = (_number(TILE) + _ONE) * self._size - _number(INDEX)
        margins = [margin for margin in margins if margin != to_end]
        bounds = (margin + _number(INDEX) for margin in margins)
        value = self._symbols.of("positive", *margins)
        self._margins[value] = margins
        return LaneValue(
            value,
            self._elementwise(operation).shape,
            frozenset(bound for bound in bounds if INDEX not in bound.inputs),
            frozenset({(self._columns[low], high + strictness)} if low in self._columns else ()),
        )

    def _note_size(self, node: ast.expr) -> bool:
        if is_block := self.values[node].value == self._size:
            self.trace.sizes[node] = self.function
            self.trace.calls |= self.calls
        else:
            self._other_sizes[(*self.calls, node)] = self.function
        return is_block

    def _is_block(self, extent: ast.expr) -> bool:
        if self._note_size(extent) or self.values[extent].value == _SUB:
            return True
        if self._block in self.values[extent].value.inputs:
            raise self.refuse(extent, f"this size is computed from {self._block}")
        return False

    def _gives_shape(self, node: ast.expr) -> bool:
        """Whether `x.shape` only shapes another tensor. Its lengths would change with the block."""
        user = self.function.source.parents[node]
        call = self.function.source.parents[user] if isinstance(user, ast.keyword) else user
        return isinstance(call, ast.Call) and ast.unparse(call.func).endswith(_SHAPED)

    def _shape(self, node: ast.expr) -> Shape:
        if isinstance(node, ast.Attribute) and node.attr == "shape":
            return self.values[node].shape
        if not isinstance(node, ast.Tuple | ast.List):
            raise self.refuse(node, "this shape is not written out as a tuple")
        return tuple(map(self._is_block, node.elts))

    def _range(self, start: ast.expr, extent: ast.expr) -> LaneValue:
        if not self._is_block(extent):
            column = self._symbols.symbol(start, self.values[extent].value)
            self._columns[_number(column)] = column
            return LaneValue(_number(column), (False,))
        within_block = _number(INDEX) - _number(TILE) * self._size
        if self.values[extent].value == _SUB:
            return LaneValue(within_block - _SUB_INDEX * _SUB, (True,))
        self.trace.starts[start] = self.function
        return LaneValue(within_block, (True,))

    def _arange(self, operation: Operation[LaneValue]) -> LaneValue:
        start, end = operation.argument(0, "start"), operation.argument(1, "end")
        if start is None or end is None or literal(start) != 0:
            raise self.refuse(operation.node, "this range does not start at 0")
        return self._range(operation.node, end)

    def _block_pointer(self, operation: Operation[LaneValue]) -> LaneValue:
        names = ("base", "shape", "strides", "offsets", "block_shape")
        base, *tuples = (operation.argument(at, name) for at, name in enumerate(names))
        members = [node.elts for node in tuples if isinstance(node, ast.Tuple | ast.List)]
        if base is None or len(members) < len(tuples):
            raise self.refuse(operation.node, "this block pointer's tuples are not written out")
        pointer = self.values[base]
        for limit, stride, offset, extent in zip(*members, strict=False):
            within = self._range(offset, extent)
            index = self.values[offset].value + within.value
            bound = self.values[limit].value - index + _number(INDEX)
            self._require_free(limit, self.values[limit].value, "this shape")
            pointer = LaneValue(
                pointer.value + index * self.values[stride].value,
                pointer.shape + within.shape,
                pointer.bounds | ({bound} if any(within.shape) else set()),
            )
        return pointer

    def _rearranged(self, operation: Operation[LaneValue]) -> Shape:
        shape, others = operation.operands[0].shape, operation.nodes[1:]
        axis = literal(operation.argument(1, "axis"))
        match operation.node:
            case ast.Subscript(slice=index):
                items = index.elts if isinstance(index, ast.Tuple) else [index]
                if {ast.unparse(item) for item in items} <= {":", "None"}:
                    axes = iter(shape)
                    named = [isinstance(item, ast.Slice) and next(axes, False) for item in items]
                    return (*named, *axes)
            case _ if operation.name == "broadcast_to" and others:
                return self._shape(others[0] if len(others) == 1 else ast.Tuple(others))
            case _ if operation.name == "expand_dims" and isinstance(axis, int):
                at = axis % (len(shape) + 1)
                return (*shape[:at], False, *shape[at:])
            case _ if len(shape) == 2 and len(operation.operands) == 1:
                return shape[::-1]
        raise self.refuse(operation.node, "fix cannot follow this change of shape")

    def _dot(self, operation: Operation[LaneValue]) -> LaneValue:
        left, right = (operand.shape for operand in operation.operands[:2])
        if any(left[-1:] + right[-2:-1]):
            raise self.refuse(operation.node, f"`dot` sums over the {self._block} elements")
        return replace(self._elementwise(operation), shape=left[:-1] + right[-1:])

    def _along_axis(self, operation: Operation[LaneValue]) -> LaneValue:
        name, shape = operation.name, operation.operands[0].shape
        axis = literal(operation.argument(1, "axis") or operation.keywords.get("dim"))
        known = isinstance(axis, int) and -len(shape) <= axis < len(shape)
        if shape[axis] if known else any(shape):
            kind = language.ALONG_AN_AXIS[name]
            reason = f"`{name}` is a {kind}, so the {self._block} elements depend on each other"
            raise self.refuse(operation.node, reason)
        if name in language.REDUCTIONS and not literal(operation.keywords.get("keep_dims")):
            shape = shape[:axis] + shape[axis:][1:] if known else ()
        return replace(self._elementwise(operation), shape=shape)

    def _access(self, operation: Operation[LaneValue]) -> LaneValue:
        node, writes = operation.node, operation.name != "load"
        pointer = self.values[operation.argument(0, "pointer") or node]
        mask = operation.argument(1 + writes, "mask")
        bounds = self.values[mask].bounds if mask else frozenset()
        checked = literal(operation.keywords.get("boundary_check")) or ()
        checked = [checked] if isinstance(checked, int) else checked
        if any(pointer.shape) and pointer.shape.index(True) in checked:
            bounds = pointer.bounds
        result = self._elementwise(operation)
        if writes and not (any(pointer.shape) and INDEX in pointer.value.inputs):
            raise self.refuse(node, "this writes to one address for the whole block")
        self._require_free(node, result.value, "what this writes" if writes else "what this reads")
        place = self.function.source.place(node)
        columns = self.values[mask].columns if mask else frozenset()
        access = Access(place, pointer.value, bounds, writes, any(result.shape), columns)
        self.trace.accesses[(*self.calls, node)] = access
        # What was read is data: an address made from it does not lead back into this buffer.
        origins = result.value.inputs & {INDEX, TILE, TRIP, self._block}
        return replace(result, value=self._symbols.of(result.value, *map(_number, sorted(origins))))
