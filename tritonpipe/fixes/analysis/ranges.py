"""The least and greatest value of each integer in a kernel."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.scopes import global_value
from tritonpipe.fixes.analysis.walker import Operation, Walker
from tritonpipe.fixes.edits.functions import Function, builtin
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.model.kernel import Job

Origin = ast.expr | str
"""What made a value 64 bits wide: a `tl.int64` in the source, or a parameter by its name."""


@dataclass(frozen=True)
class Range:
    """That of an integer or, for a pointer, of what it points to."""

    low: float = -math.inf
    high: float = math.inf
    origins: frozenset[Origin] = frozenset()
    pointer: bool = False

    @property
    def fits_32_bits(self) -> bool:
        return self.low >= -(2**31) and self.high < 2**31


_LOADED: frozenset[Origin] = frozenset({"<memory>"})
_MAX_PROGRAMS = 2**31 - 1
_PASS_THROUGH = {
    "Subscript",
    "T",
    "trans",
    "broadcast_to",
    "expand_dims",
    "constexpr",
    "multiple_of",
}
_PASS_THROUGH |= {"max_contiguous", "max_constancy", "reshape", "UAdd"}
_TESTS = {"Lt", "LtE", "Gt", "GtE", "Eq", "NotEq", "Compare", "Is", "IsNot"}


class RangeAnalysis(Walker[Range]):
    """Those in one job or, with `any_launch`, in all that have its types."""

    def __init__(self, workspace: Workspace, kernel: Function, job: Job, any_launch: bool) -> None:
        super().__init__(workspace, kernel)
        self.widenings: dict[ast.expr, Function] = {}
        self.needed: set[Origin] = set()
        """The origins of values that may not fit 32 bits."""
        self.lowest: dict[ast.expr, float] = {}
        """Each expression's least value, over every call of its function."""
        self._grid = None if any_launch or job.grid is None else (*job.grid, 1, 1)
        given = {} if any_launch else job.kernel.args | job.constexprs
        sizes = _block_sizes(kernel)
        arguments = {
            name: _parameter(name, job.kernel.signature.get(name), given.get(name), name in sizes)
            for name in kernel.parameters
        }
        self.run(kernel, arguments)

    def value(self, node: ast.expr) -> Range:
        found = super().value(node)
        self.lowest[node] = min(found.low, self.lowest.get(node, math.inf))
        return found

    def leaf(self, node: ast.expr) -> Range:
        value = global_value(self.function.source, node)
        return Range(value, value) if isinstance(value, int) else Range()

    def either(self, first: Range, second: Range) -> Range:
        low, high = min(first.low, second.low), max(first.high, second.high)
        return Range(low, high, first.origins | second.origins, first.pointer or second.pointer)

    def carried(self, before: Range, after: Range) -> Range:
        low = before.low if after.low >= before.low else -math.inf
        high = before.high if after.high <= before.high else math.inf
        return self._recorded(replace(self.either(before, after), low=low, high=high))

    def counter(self, loop: ast.For, start: Range, stop: Range, step: Range) -> Range:
        span = self.either(start, stop)
        low = start.low if step.low >= 0 else span.low + step.low
        return self._recorded(
            Range(low, span.high + max(step.high, 0), span.origins | step.origins)
        )

    def outcome(self, test: Range) -> bool | None:
        return bool(test.low) if test.low == test.high else None

    def apply(self, operation: Operation[Range]) -> Range:
        return self._recorded(self._result(operation))

    def _recorded(self, value: Range) -> Range:
        if not value.fits_32_bits:
            self.needed |= value.origins
        return value

    def _result(self, operation: Operation[Range]) -> Range:
        name, operands = operation.name, operation.operands
        pointers = [operand for operand in operands if operand.pointer]
        if name in _TESTS:
            return Range(0, 1)
        if name in ("make_block_ptr", "advance"):
            return (pointers or [Range()])[0]
        if name in language.ACCESSES or name in language.INERT:
            return replace(pointers[0], pointer=False) if name == "load" and pointers else Range()
        if name in _PASS_THROUGH or (pointers and name in ("Add", "Sub")):
            return (pointers or operands)[0]
        if name in ("to", "cast"):
            return self._cast(operands[0], operation.argument(1, "dtype"))
        origins = frozenset(origin for operand in operands for origin in operand.origins)
        # An operand that stays wide makes the result wide, whatever becomes of the others.
        return Range(*self._bounds(operation), _LOADED if origins >= _LOADED else origins)

    def _cast(self, value: Range, dtype: ast.expr | None) -> Range:
        name = builtin(self.function.source, dtype) if dtype else ""
        if dtype and name == "int64":
            self.widenings[dtype] = self.function
            return replace(value, origins=value.origins | {dtype})
        if name == "int32" and value.fits_32_bits:
            return Range(value.low, value.high)
        return Range(0) if name.startswith("uint") or name == "int1" else Range()

    def _bounds(self, operation: Operation[Range]) -> tuple[float, float]:
        match operation.name, operation.operands:
            case "program_id" | "num_programs" as name, [axis]:
                known = self._grid and axis.low == axis.high and axis.low in (0, 1, 2)
                count = self._grid[int(axis.low)] if self._grid and known else _MAX_PROGRAMS
                return (0, count - 1) if name == "program_id" else (1, count)
            case "arange", [start, end]:
                return max(start.low, 0), end.high - 1
            case "zeros", _:
                return 0, 0
            case "Not", [value]:
                return (not value.low,) * 2 if value.low == value.high else (0, 1)
            case "abs", [value]:
                return 0, max(-value.low, value.high)
            case "USub", [value]:
                return -value.high, -value.low
            case "where", [_, first, second]:
                return min(first.low, second.low), max(first.high, second.high)
            case name, [first, second] if name in _BINARY:
                return _BINARY[name](first, second)
        return -math.inf, math.inf


def _parameter(name: str, kind: object, value: object, is_size: bool) -> Range:
    spelling = kind if isinstance(kind, str) else ""
    low = 1 if is_size else 0 if spelling.lstrip("*").startswith("u") else -math.inf
    if spelling.startswith("*"):
        return Range(low, origins=_LOADED if "i64" in spelling else frozenset(), pointer=True)
    origins: frozenset[Origin] = frozenset([name] if spelling in ("i64", "i64:16") else [])
    if spelling.endswith(":1") and value is None:
        return Range(low)
    return Range(value, value, origins) if isinstance(value, int) else Range(low, origins=origins)


def _block_sizes(kernel: Function) -> set[str]:
    """The names at which a range ends, which must be positive for the kernel to compile."""
    calls = (node for node in ast.walk(kernel.node) if isinstance(node, ast.Call))
    ranges = (call for call in calls if builtin(kernel.source, call.func) == "arange")
    return {ast.unparse(call.args[-1]) for call in ranges if call.args}


def _product(first: Range, second: Range) -> tuple[float, float]:
    ends = [a and b and a * b for a in (first.low, first.high) for b in (second.low, second.high)]
    return min(ends), max(ends)


def _quotient(top: Range, bottom: Range) -> tuple[float, float]:
    if top.low >= 0 and bottom.low >= 0:
        return 0, top.high / max(bottom.low, 1) + 1
    return -(largest := max(-top.low, top.high)), largest


def _remainder(top: Range, bottom: Range) -> tuple[float, float]:
    """In Triton it has the sign of the dividend."""
    largest = min(max(-top.low, top.high), max(-bottom.low, bottom.high))
    return 0 if top.low >= 0 else -largest, largest


def _masked(first: Range, second: Range) -> tuple[float, float]:
    highs = [operand.high for operand in (first, second) if operand.low >= 0]
    return (0, min(highs)) if highs else (-math.inf, math.inf)


_BINARY: dict[str, Callable[[Range, Range], tuple[float, float]]] = {
    "Add": lambda a, b: (a.low + b.low, a.high + b.high),
    "Sub": lambda a, b: (a.low - b.high, a.high - b.low),
    "Mult": _product,
    "FloorDiv": _quotient,
    "cdiv": _quotient,
    "Mod": _remainder,
    "BitAnd": _masked,
    "LShift": lambda a, b: _product(a, Range(1, 2.0 ** min(b.high, 64))),
    "RShift": lambda a, _: (min(a.low, 0), max(a.high, 0)),
    "minimum": lambda a, b: (min(a.low, b.low), min(a.high, b.high)),
    "maximum": lambda a, b: (max(a.low, b.low), max(a.high, b.high)),
}
