from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import Module, Operation, estimated_runs
from tritonpipe.ir.ascend import ASCEND_910, BufferFlow, Trips, element_loops, memref

from .loop_work import Work, library_loops, loop_work
from .widening import Widening, widenings

_TRIP_COST = 64
"""The fp32 elements that one vector instruction does. It only orders findings."""

_NARROW = "compute in i32 (`.to(tl.int32)`) if the values fit, and keep i64 for a scalar base"
_NARROW_DIVISION = (
    "divide in i32 (`.to(tl.int32)`) if the values stay within 2**24: past that an i32 division "
    "is not exact here"
)
_IN_FP32 = "use a 1-D or 2-D block of fp32, which is exact up to 2**24, and `tie_break_left=True`"
_TRANSPOSE = "scan along axis 0 of a 2-D block, transposing with `tl.trans` if need be"
_OTHER_TYPE = "if the values fit, try the same in fp32 or i32, which have the most vector code"
_REMEDIES = {
    "remainder": "for non-negative values and a power of two, write `x & (n - 1)`",
    "shift": "shift by a constant or a scalar, once for each amount if there are few",
    "comparison": "cast both sides to i32 before comparing",
    "argmax": _IN_FP32,
    "argmin": _IN_FP32,
    "cumsum": _TRANSPOSE,
    "cumprod": _TRANSPOSE,
    "scan": "only `tl.cumsum` and `tl.cumprod`, along an axis other than the last, are vector code",
    "gather": "gather along the last axis, transposing with `tl.trans` if need be",
    "umulhi": "`tl.umulhi` and the generators built on it have no vector form: "
    "make random numbers ahead of the kernel, and load them",
    "histogram": "for a few bins, compare against `tl.arange(0, BINS)` and sum the matches",
    "flip": "use `tl.gather` with a reversed index",
}
# The work that has a `tl` function of the same name, for the caret.
_CALLS = {"argmax", "argmin", "cumprod", "cumsum", "flip", "gather", "histogram", "sum", "where"}
_CAUSES = {
    "cast": "the values become i64 here",
    "load": "the values are loaded as i64 here",
    "argument": "an argument is i64",
    "pointers": "a loop advances this access's irregular pointers, as i64 offsets",
}


@dataclass(frozen=True)
class ScalarizedLoop(Pass):
    """An operation on a tensor runs on the scalar unit, one element at a time.

    ## What it finds

    A loop that the compiler made, which loads and stores single elements of UB, and a call to a
    library routine that is such a loop. On 910B these come from:

    | Operation | Vector form |
    | --- | --- |
    | i64 arithmetic, comparisons, reductions and `tl.where` | the same in i32 |
    | i16 comparisons | the same in i32 |
    | integer `%` | `x & (n - 1)` for a power of two |
    | a shift by a tensor | a shift by a scalar |
    | integer `tl.argmax` and `tl.argmin` | the same in fp32 |
    | `tl.cumsum` and `tl.cumprod` along the last axis | the same along axis 0 |
    | `tl.gather` along any axis but the last | the same along the last |
    | `tl.flip` | `tl.gather` with a reversed index |
    | `tl.umulhi`, `tl.rand`, `tl.histogram`, `tl.associative_scan` | none |

    Loops that you wrote are not reported, and those that reach global memory are `discrete-access`.
    i64 offsets that serve only as addresses and masks cost nothing. Loops over i64 values name
    the cast, load or argument that made them i64 as their cause.

    The compiler makes most of these loops after it has planned memory, so a kernel with
    `ub-overflow` may show them only once it fits.

    ## Why it matters

    One vector instruction handles 256 bytes in each repeat. The loop takes several scalar
    instructions for each element, and the vector unit waits for it.

    ## Example

    ```python
    r = tl.program_id(0).to(tl.int64) * B + tl.arange(0, B)
    a = tl.where(r < n, a, -1.0)  # the sum and the comparison are now needed as i64 tensors
    ```

    ## Fix

    Keep the 64 bits in a scalar, and the tensor in i32:

    ```python
    base = tl.program_id(0).to(tl.int64) * B
    a = tl.where(tl.arange(0, B) < (n - base).to(tl.int32), a, -1.0)
    ```
    """

    name = "scalarized-loop"
    reads = "hivm"
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        module = unit.module
        for nest in module.analysis(element_loops):
            work = loop_work(nest)
            evidence = f"each trip does {', '.join(work.ops) or 'a copy'} on the scalar unit"
            yield self._report(module, nest.loops[0], work, nest.trips, evidence)
        for op, work in library_loops(module):
            evidence = f"the library's routine for {op.name} of {work.dtype} is a scalar loop"
            yield self._report(module, op, work, Trips([memref(op.operands[0]).elements]), evidence)

    def _report(
        self, module: Module, op: Operation, work: Work, trips: Trips, evidence: str
    ) -> Finding:
        widening = _widening(module, work)
        return self.finding(
            op,
            f"this {work.dtype} {work.name} runs one element at a time, in {trips}",
            details=[evidence],
            help=_remedy(work, widening),
            data={
                "op": work.name,
                "scalar_ops": work.ops,
                "dtype": work.dtype,
                "trip_count": trips.total,
            },
            cause=Related(widening.calls[-1], _CAUSES[widening.kind]) if widening else None,
            cost=trips.least * _TRIP_COST * estimated_runs(op.parent),
            caret=work.name if work.name in _CALLS else "",
        )


def _widening(module: Module, work: Work) -> Widening | None:
    if work.dtype != "i64":
        return None
    flow, known = module.analysis(BufferFlow), module.analysis(widenings)
    buffers = map(flow.buffer, work.inputs)
    return min((known[buffer] for buffer in buffers if buffer in known), default=None)


def _remedy(work: Work, widening: Widening | None) -> str:
    if widening and widening.kind == "pointers":
        return "build the pointers from their offsets in each trip, instead of advancing them"
    if work.name == "division" and work.dtype == "i64":
        return _NARROW_DIVISION
    if work.dtype != "i64":
        return _REMEDIES.get(work.name, _OTHER_TYPE)
    # The other work in `_REMEDIES` is a loop in i32 too.
    still_scalar = work.name in _REMEDIES and work.name not in ("comparison", "shift")
    return _NARROW + (f"; then, {_REMEDIES[work.name]}" if still_scalar else "")
