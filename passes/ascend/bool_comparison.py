from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir import Module, Operation, Value, constant, element_type, producer
from tritonpipe.ir.ascend import ASCEND_910, BufferFlow, provenance


@dataclass(frozen=True)
class BoolComparison(Pass):
    """A tensor of bools is compared with one bool, and the compiler turns that one's true into -1.

    ## What it finds

    An `==` or `!=` between a bool tensor and a scalar bool or `True`. In HIVM both become fp16: the
    tensor's true is 1, and the scalar's is -1, by an `arith.sitofp` of an i1.

    ## Why it matters

    Where the scalar is true, no element is equal to it. The kernel gives wrong results, and passes
    every test in which the scalar is false.

    ## Example

    ```python
    signs_differ = (remainder < 0) != (divisor < 0)  # divisor is a scalar
    ```

    ## Fix

    Write `a ^ b` for `a != b`, and `~(a ^ b)` for `a == b`:

    ```python
    signs_differ = (remainder < 0) ^ (divisor < 0)
    ```
    """

    name = "bool-comparison"
    severity = "error"
    reads = ("ttadapter", "hivm")
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        adapter, hivm = (artifact.module for artifact in unit.inputs)
        wrong = set(map(provenance, _comparisons_with_minus_one(hivm)))
        for op in adapter.walk("arith.cmpi"):
            if _is_bool(op.operands[0]) and provenance(op) in wrong:
                yield self.finding(
                    op,
                    "this comparison of bools is wrong wherever its scalar side is true",
                    details=["in HIVM both are fp16: the scalar's true is -1, and the tensor's 1"],
                    help="write `a ^ b` for `a != b`, and `~(a ^ b)` for `a == b`",
                )


def _comparisons_with_minus_one(hivm: Module) -> Iterator[Operation]:
    flow = hivm.analysis(BufferFlow)
    for comparison in hivm.walk("hivm.hir.vcmp"):
        sides = list(comparison.operands)[:2]
        writers = (op for side in sides for op in flow.writers[flow.buffer(side)])
        broadcast = (op.operands[0] for op in writers if op.name == "hivm.hir.vbrc")
        if any(map(_is_signed_true, (*sides, *broadcast))):
            yield comparison


def _is_signed_true(scalar: Value) -> bool:
    """The compiler folds the conversion of a constant."""
    op = producer(scalar)
    converted = op is not None and op.name == "arith.sitofp" and _is_bool(op.operands[0])
    return converted or constant(scalar) == -1


def _is_bool(value: Value) -> bool:
    return str(element_type(value)) == "i1"
