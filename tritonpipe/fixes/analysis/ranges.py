"""The least and greatest value of each integer in a kernel."""

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.scopes import global_value
from tritonpipe.fixes.analysis.walker import Operation, Walker
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.model.intervals import Interval
from tritonpipe.model.kernel import Job
from tritonpipe.model.launch import three_axes

Origin = ast.expr | str
"""What made a value 64 bits wide: a `tl.int64` in the source, or a parameter by its name."""

_UNKNOWN = Interval()
_NON_NEGATIVE = Interval(0)
_BOOLEAN = Interval(0, 1)
_BLOCK = Interval(1, 1 << 20)
"""Triton allows no larger tensor."""
_NARROWEST = 8


@dataclass(frozen=True)
class Range:
    """What is known of an integer or, for a pointer, of the integers that it points to."""

    bounds: Interval = _UNKNOWN
    origins: frozenset[Origin] = frozenset()
    pointer: bool = False
    bits: int = 0
    """The narrowest that its type may be. 0 for a Python integer, which never wraps."""
    is_unsigned: bool = False
    sums: frozenset[object] = frozenset()
    """The operations that made it, if they can wrap. `bounds` are then those before wrapping."""


_LOADED: frozenset[Origin] = frozenset({"<memory>"})
_MAX_PROGRAMS = 2**31 - 1
_MODULAR = {"Add", "Sub", "Mult", "USub"}
_MAY_WRAP = {"LShift", "abs", "cdiv"}
_INDICES = {"program_id", "num_programs", "arange"}


class RangeAnalysis(Walker[Range]):
    """The ranges in one job or, with `any_launch`, for any caller of the function.

    Integers wrap, but for the offsets that are added to pointers: a kernel in which one of those
    wraps already reaches outside its tensors.
    """

    def __init__(self, workspace: Workspace, kernel: Function, job: Job, any_launch: bool) -> None:
        super().__init__(workspace, kernel)
        self.widenings: dict[ast.expr, Function] = {}
        self.needed: set[Origin] = set()
        """The origins of values that may not fit 32 bits."""
        self.overall: dict[ast.expr, Interval] = {}
        """Each expression's range over every call of its function."""
        self._grid = None if any_launch or job.grid is None else three_axes(job.grid)
        given = {} if any_launch else job.args | job.constexprs
        sizes = _block_sizes(kernel)
        arguments = {
            name: _parameter(
                name, job.kernel.signature.get(name), given.get(name), name in sizes, any_launch
            )
            for name in kernel.parameters
        }
        self._offsets: set[object] = set()
        # The first run finds the offsets.
        self.run(kernel, arguments)
        self.overall, self.needed = {}, set()
        self.run(kernel, arguments)

    def value(self, node: ast.expr) -> Range:
        found = super().value(node)
        bounds = self._wrapped(found).bounds
        self.overall[node] = bounds.union(self.overall.get(node, bounds))
        return found

    def _wrapped(self, value: Range) -> Range:
        """What the machine holds."""
        if not (value.sums and value.bits):
            return replace(value, sums=frozenset())
        bounds = value.bounds.wrap(value.bits, not value.is_unsigned)
        if value.sums <= self._offsets and value.bits >= 32:
            bounds = value.bounds.maximum(Interval.exactly(int(bounds.low))).minimum(
                Interval.exactly(int(bounds.high))
            )
        return replace(value, bounds=bounds, sums=frozenset())

    def leaf(self, node: ast.expr) -> Range:
        value = global_value(self.function.source, node)
        return Range(Interval.exactly(value)) if isinstance(value, int) else Range()

    def stored(self, value: Range) -> Range:
        if value.bits:
            return value
        is_wide = value.bounds.constant is not None and not value.bounds.fits(32)
        return replace(value, bits=64 if is_wide else 32, sums=frozenset())

    def either(self, first: Range, second: Range) -> Range:
        bounds = first.bounds.union(second.bounds)
        either = Range(bounds, first.origins | second.origins, first.pointer or second.pointer)
        return replace(_typed(either, [first, second]), sums=first.sums | second.sums)

    def carried(self, before: Range, after: Range) -> Range:
        widened = before.bounds.widen(after.bounds)
        return self._recorded(replace(self.either(before, after), bounds=widened))

    def counter(self, loop: ast.For, start: Range, stop: Range, step: Range) -> Range:
        start, stop, step = map(self._wrapped, (start, stop, step))
        span = self.either(start, stop)
        # The counter takes one more step before the loop ends, which must not overflow either.
        bounds = span.bounds.union(span.bounds + step.bounds)
        if step.bounds.low >= 0:
            bounds = replace(bounds, low=start.bounds.low)
        return self._recorded(Range(bounds, span.origins | step.origins, bits=max(span.bits, 32)))

    def outcome(self, test: Range) -> bool | None:
        constant = self._wrapped(test).bounds.constant
        return None if constant is None else bool(constant)

    def apply(self, operation: Operation[Range]) -> Range:
        return self._recorded(self._result(operation))

    def _recorded(self, value: Range) -> Range:
        if not value.bounds.fits(32):
            self.needed |= value.origins
        return value

    def _result(self, operation: Operation[Range]) -> Range:
        name, operands = operation.name, operation.operands
        pointers = [operand for operand in operands if operand.pointer]
        if name in language.TESTS:
            return Range(_BOOLEAN, bits=1, is_unsigned=True)
        if name in ("make_block_ptr", "advance"):
            return (pointers or [Range()])[0]
        if name in language.ACCESSES or name in language.INERT:
            return (
                replace(pointers[0], pointer=False)
                if name == "load" and pointers
                else Range(bits=_NARROWEST)
            )
        if pointers and name in ("Add", "Sub"):
            self._offsets.update(*(operand.sums for operand in operands))
        if name in language.SAME_ELEMENTS or (pointers and name in ("Add", "Sub")):
            return (pointers or operands)[0]
        if name in ("to", "cast"):
            return self._cast(self._wrapped(operands[0]), operation.argument(1, "dtype"))
        origins = frozenset(origin for operand in operands for origin in operand.origins)
        # An operand that stays wide makes the result wide, whatever becomes of the others.
        result = _typed(Range(origins=_LOADED if origins >= _LOADED else origins), operands)
        if name in _INDICES or name == "zeros":
            result = replace(result, bits=32 if name in _INDICES else _NARROWEST)
        # Sums and products come out the same whether they wrap at each step or once at the end.
        operands = [
            operand if name in _MODULAR and operand.bits == result.bits else self._wrapped(operand)
            for operand in operands
        ]
        sums = frozenset([self.identity(operation.node)] if name in _MODULAR | _MAY_WRAP else [])
        return replace(result, bounds=self._bounds(name, operands), sums=sums)

    def _cast(self, value: Range, dtype: ast.expr | None) -> Range:
        name = builtin(self.function.source, dtype) if dtype else ""
        if dtype and name == "int64":
            self.widenings[dtype] = self.function
            bounds = value.bounds.wrap(64) if value.bits == 64 else value.bounds
            return Range(bounds, value.origins | {dtype}, bits=64)
        if integer := re.fullmatch(r"(u?)int(\d+)", name):
            bits, is_unsigned = int(integer[2]), bool(integer[1]) or name == "int1"
            return Range(
                value.bounds.wrap(bits, not is_unsigned), bits=bits, is_unsigned=is_unsigned
            )
        return Range(bits=_NARROWEST)

    def _bounds(self, name: str, operands: list[Range]) -> Interval:
        match name, [operand.bounds for operand in operands]:
            case "program_id", [axis]:
                return Interval(0, self._programs(axis.constant) - 1)
            case "num_programs", [axis]:
                return Interval(1, self._programs(axis.constant))
            case "arange", [start, end]:
                return Interval(max(start.low, 0), end.high - 1)
            case "zeros", _:
                return Interval.exactly(0)
            case "Not", [value]:
                return _BOOLEAN if value.constant is None else Interval.exactly(not value.constant)
            case "abs", [value]:
                return abs(value)
            case "USub", [value]:
                return -value
            case "where", [_, first, second]:
                return first.union(second)
            case name, [first, second] if name in _BINARY:
                return _BINARY[name](first, second)
        return _UNKNOWN

    def _programs(self, axis: int | None) -> int:
        """The most programs that this axis of the grid can have."""
        if self._grid and axis is not None and 0 <= axis <= 2:
            return self._grid[axis]
        return _MAX_PROGRAMS


def _typed(result: Range, operands: list[Range]) -> Range:
    """With the type that Triton promotes these to."""
    bits = max((operand.bits for operand in operands), default=0)
    if bits == 1 and not all(operand.bits for operand in operands):
        bits = 32  # A boolean with a Python integer, as in `mask * 2 - 1`.
    is_unsigned = any(operand.is_unsigned and operand.bits == bits for operand in operands)
    return replace(result, bits=bits, is_unsigned=is_unsigned)


def _parameter(name: str, kind: object, value: object, is_size: bool, any_launch: bool) -> Range:
    """For any launch, nothing but whether it is a pointer follows from this job's type."""
    spelling = kind if isinstance(kind, str) else ""
    integer = None if any_launch else re.match(r"\*?([iu])(\d+)", spelling)
    bits, is_unsigned = (int(integer[2]), integer[1] == "u") if integer else (_NARROWEST, False)
    bounds = _NON_NEGATIVE if is_unsigned else _UNKNOWN
    if spelling.startswith("*"):
        return Range(bounds, _LOADED if "i64" in spelling else frozenset(), True, bits, is_unsigned)
    origins: frozenset[Origin] = frozenset([name] if spelling in ("i64", "i64:16") else [])
    bounds = Interval.exactly(value) if isinstance(value, int) else _BLOCK if is_size else bounds
    is_constexpr = is_size or (spelling in ("", "constexpr") and not any_launch)
    return Range(bounds, origins, False, 0 if is_constexpr else bits, is_unsigned)


def _block_sizes(kernel: Function) -> set[str]:
    """The names at which a range ends, which must be positive for the kernel to compile."""
    calls = (node for node in ast.walk(kernel.node) if isinstance(node, ast.Call))
    ranges = (call for call in calls if builtin(kernel.source, call.func) == "arange")
    return {ast.unparse(call.args[-1]) for call in ranges if call.args}


def _quotient(top: Interval, bottom: Interval) -> Interval:
    """`//` rounds towards zero on tensors, and down on constexprs."""
    return top.truncdiv(bottom).union(top // bottom)


def _cdiv(top: Interval, bottom: Interval) -> Interval:
    """`tl.cdiv` is `(top + bottom - 1) // bottom`, which may not round up if one is negative."""
    if top.low >= 0 and bottom.low >= 0:
        return top.ceildiv(bottom)
    return _quotient(top + bottom - Interval.exactly(1), bottom)


def _remainder(top: Interval, bottom: Interval) -> Interval:
    """The operands may be floats, whose remainder can come arbitrarily close to the divisor."""
    bounds = top.remainder(abs(bottom) + Interval.exactly(1))
    if top.low < 0 or bottom.low < 0:
        # On constexprs, `%` is Python's, which has the sign of the divisor.
        return bounds.union(bottom)
    return bounds


_BINARY: dict[str, Callable[[Interval, Interval], Interval]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "FloorDiv": _quotient,
    "cdiv": _cdiv,
    "Mod": _remainder,
    "BitAnd": operator.and_,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "minimum": Interval.minimum,
    "maximum": Interval.maximum,
}
