from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import (
    Module,
    Node,
    ValueFlow,
    backward_slice,
    constant,
    element_type,
    estimated_runs,
    i64_sources,
    is_power_of_two,
    shape,
    user_location,
)
from tritonpipe.ir.ascend import ASCEND_910

_DIVISIONS = {"arith.divsi": "//", "arith.divui": "//", "arith.remsi": "%", "arith.remui": "%"}


@dataclass(frozen=True)
class WideIndexDivision(Pass):
    """A block of indices is divided in i64.

    ## What it finds

    `//` or `%` on a block of i64 indices, and the cast, argument or load that made them i64.

    It stays quiet for other i64 arithmetic, for a scalar division, for a constant divisor that is
    a power of two, and for i64 data that is loaded and divided but never used in an address.

    ## Why it matters

    No target divides 64-bit integers in hardware. A GPU calls a routine for each element, and
    Ascend 910B runs a scalar loop over the block.

    ## Example

    ```python
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    row, column = i // width, i % width
    ```

    ## Fix

    If the indices stay below 2**31, divide in i32 and widen only what is multiplied by a stride.
    If they do not, give each program a row, so that the division is of scalars or not needed.
    On Ascend 910B the bound is 2**24, as `inexact-division` explains.

    ```python
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row, column = (i // width).to(tl.int64), i % width
    ```
    """

    name = "wide-index-division"
    reads = "ttir"

    def run(self, unit: Unit) -> Iterator[Finding]:
        for op in unit.module.walk(*_DIVISIONS):
            if not shape(op.result) or str(element_type(op.result)) != "i64":
                continue
            division = unit.module.analysis(ValueFlow)[op.result]
            if not _is_costly(division):
                continue
            source = unit.module.analysis(_sources_of_width)[division]
            if not _is_data(source) or division in unit.module.analysis(_in_addresses):
                yield self._report(division, source, unit)

    def _report(self, division: Node, source: Node, unit: Unit) -> Finding:
        # Ascend divides i32 tensors in fp32.
        bits = 24 if unit.target.matches(ASCEND_910) else 31
        operator, elements = _DIVISIONS[division.kind], division.type.elements
        place = user_location(source.op)
        if source.is_argument or source.is_loaded:
            why = f"{source.description} is i64"
        else:
            why = "the indices become i64" + (f" on line {place.line}" if place else "")
        return self.finding(
            division.op,
            f"this `{operator}` divides {elements} indices in i64",
            details=[why],
            help=f"if they stay below 2**{bits}, divide in i32 and cast the result to tl.int64",
            data={"operator": operator, "elements": elements, "divisor": _divisor(division)},
            cause=Related(place, why) if place else None,
            cost=elements * estimated_runs(division.op),
        )


def _divisor(division: Node) -> int | None:
    number = constant(division.inputs[1].origin.value)
    return None if number is None else int(number)


def _is_costly(division: Node) -> bool:
    divisor = _divisor(division)
    is_shift = divisor is not None and is_power_of_two(abs(divisor))
    return not is_shift and any(operand.origin.type.elements > 1 for operand in division.inputs)


def _sources_of_width(module: Module) -> dict[Node, Node]:
    """For each i64 value, where its width came from: a loaded block if any, or the earliest."""
    nodes = module.analysis(ValueFlow).nodes
    return i64_sources({node: [] if node.is_loaded else node.inputs for node in nodes}, _rank)


def _is_data(node: Node) -> bool:
    return node.is_loaded and node.type.elements > 1


def _rank(source: Node) -> tuple[bool, bool, int]:
    """Prefers a loaded block, then anything but a constant, then the earliest."""
    is_constant = source.kind == "arith.constant"
    return not _is_data(source), is_constant, source.position


def _in_addresses(module: Module) -> set[Node]:
    flow = module.analysis(ValueFlow)
    offsets = (flow[op.operands[1]] for op in module.walk("tt.addptr"))
    return set(backward_slice(offsets, lambda node: not node.is_loaded))
