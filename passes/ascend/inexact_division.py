from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir import Module, Node, Operation, ValueFlow, constant, is_power_of_two
from tritonpipe.ir.ascend import ASCEND_910, BufferFlow, integer_bounds, provenance

_EXACT_IN_FP32 = 2**24


@dataclass(frozen=True)
class InexactDivision(Pass):
    """An i32 division of tensors is computed in fp32, which cannot hold every i32.

    ## What it finds

    A `//` or `tl.cdiv` of i32 tensors that is a float division in HIVM: a cast to fp32, `vdiv` and
    a truncating cast back.

    It stays quiet where the dividend provably lies within 2**24, as an arange, a masked value, a
    count, an argmax or a widened i16 does. Divisions of scalars and of i64, and those that only
    form an address, stay integer divisions and are not reported.

    ## Why it matters

    fp32 has 24 significant bits. A larger dividend is rounded before it is divided, so by the IR
    `16777219 // 4` is 4194305, not 4194304. Tests with small tensors pass.

    ## Example

    ```python
    offsets = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(rows + offsets, offsets // 64)
    ```

    ## Fix

    For a power of two and values that are not negative, shift:

    ```python
    tl.store(rows + offsets, offsets >> 6)
    ```

    Otherwise divide in i64, which is exact but is a `scalarized-loop`. If the values stay within
    2**24, say so with `# tritonpipe: ignore[inexact-division]`.
    """

    name = "inexact-division"
    reads = ("ttadapter", "hivm")
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        adapter, hivm = (artifact.module for artifact in unit.inputs)
        in_float = set(map(provenance, _float_divisions(hivm)))
        for op in adapter.walk("arith.divsi", "arith.divui"):
            if provenance(op) in in_float:
                division = adapter.analysis(ValueFlow)[op.results[0]]
                dividend = integer_bounds(adapter, op.operands[0])
                if dividend and max(map(abs, dividend)) > _EXACT_IN_FP32:
                    yield self._report(division, dividend)

    def _report(self, division: Node, dividend: tuple[int, int]) -> Finding:
        dtype = division.type.element
        return self.finding(
            division.op,
            f"this {dtype} division is computed in fp32, so it can be wrong past 2**24",
            details=["HIVM casts the operands to f32, divides with vdiv, and truncates"],
            help=_remedy(division.inputs[1]),
            data={"dtype": dtype, "exact_up_to": _EXACT_IN_FP32, "dividend": list(dividend)},
            cost=division.type.elements,
        )


def _float_divisions(hivm: Module) -> Iterator[Operation]:
    """Each `vdiv` and the casts of its quotient: `a // b` shares its `vdiv` with `a / b`."""
    flow = hivm.analysis(BufferFlow)
    for division in hivm.walk("hivm.hir.vdiv"):
        yield division
        for result in flow.dependents[flow.buffer(division.operands[2])]:
            yield from (op for op in flow.writers[result] if op.name == "hivm.hir.vcast")


def _remedy(divisor: Node) -> str:
    number = constant(divisor.inputs[0].value) if divisor.kind == "linalg.fill" else None
    if isinstance(number, int) and is_power_of_two(number):
        return f"if the values are not negative, write `>> {number.bit_length() - 1}`"
    return "if the dividend can pass 16777216, divide in i64, which is exact but runs as a loop"
