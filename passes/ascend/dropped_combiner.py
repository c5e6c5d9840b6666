from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Location, Pass, Related, Unit
from tritonpipe.ir import (
    Module,
    Operation,
    attribute,
    nested,
    producer,
    shape,
    user_location,
)
from tritonpipe.ir.ascend import ASCEND_910, integer_bounds, provenance

# The compiler picks the reduction by the operation whose result the combiner returns.
_REDUCTIONS = {
    f"arith.{op}": name
    for name, ops in {
        "sum": ("addf", "addi"),
        "product": ("mulf", "muli"),
        "max": ("maximumf", "maxnumf", "maxsi", "maxui"),
        "min": ("minimumf", "minnumf", "minsi", "minui"),
        "and": ("andi",),
        "or": ("ori",),
        "xor": ("xori",),
    }.items()
    for op in ops
}
_CHOOSING = {f"arith.{op}" for op in ("cmpf", "cmpi", "andi", "ori", "xori", "select")}


@dataclass(frozen=True)
class DroppedCombiner(Pass):
    """A `tl.reduce` compiles to a built-in reduction that leaves out part of its combiner.

    ## What it finds

    The compiler has a fixed set of reductions, and picks one by the last operation of the combiner.
    Whatever else the combiner does is in ttadapter and not in HIVM. A reduce of two tensors that
    compares them becomes an argmax or argmin, which returns the winner's position along the axis,
    whatever the second tensor held.

    A combiner that is one operation on its two arguments, and an argmax over `tl.arange(0, n)`,
    compile as written and are not reported. Nor is `tl.associative_scan`, which keeps its combiner.

    ## Why it matters

    The compiler reports nothing, and by the IR the kernel computes something else.

    ## Example

    ```python
    @triton.jit
    def largest_magnitude(a, b):
        return tl.maximum(tl.abs(a), tl.abs(b))


    top = tl.reduce(x, 0, largest_magnitude)  # compiles to tl.max(x, 0)
    ```

    ## Fix

    Do the element-wise work outside a built-in reduction:

    ```python
    top = tl.max(tl.abs(x), 0)
    ```

    Where that cannot be done, take the last element of a `tl.associative_scan`, which is a
    `scalarized-loop`.
    """

    name = "dropped-combiner"
    reads = ("ttadapter", "hivm")
    severity = "error"
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterator[Finding]:
        adapter, hivm = (artifact.module for artifact in unit.inputs)
        for reduce in adapter.walk("linalg.reduce"):
            kind, extra = _as_built_in(reduce)
            if dropped := [op for op in extra if provenance(op) not in hivm.analysis(_compiled)]:
                yield self._dropped(reduce, kind, dropped)
            elif kind.startswith("arg") and not _holds_positions(adapter, reduce):
                yield self._ignored_tensor(reduce, kind)

    def _ignored_tensor(self, reduce: Operation, kind: str) -> Finding:
        return self.finding(
            reduce,
            f"this reduce compiles to a plain {kind}, which ignores its second tensor",
            details=["HIVM returns the winner's position along the axis, not its value there"],
            help=f"take `tl.{kind}`, then add the base to the position or look the value up",
            data={"compiled_as": kind, "dropped": []},
            caret="reduce",
        )

    def _dropped(self, reduce: Operation, kind: str, dropped: list[Operation]) -> Finding:
        names = list(dict.fromkeys(op.name for op in dropped))
        place = user_location(dropped[0])
        return self.finding(
            reduce,
            f"this reduce compiles to a plain {kind}, which is not what its combiner computes",
            details=[f"the combiner has {', '.join(names)} in ttadapter; HIVM has only the {kind}"],
            help="do the element-wise work before or after `tl.sum`, `tl.max` or `tl.min`; if it "
            "cannot be taken out, use the last element of a `tl.associative_scan`",
            data={"compiled_as": kind, "dropped": names},
            related=[Related(place, "this is left out")] if place else [],
            caret="reduce",
        )


def _as_built_in(reduce: Operation) -> tuple[str, list[Operation]]:
    """The reduction that the compiler picks, and what the combiner does besides."""
    *body, end = nested(reduce)
    if (mode := attribute(reduce, "reduce_mode")) is not None:
        extreme = mode.value.removesuffix("_with_index")
        others = [op for op in body if op.name not in _CHOOSING]
        return f"arg{extreme}", [op for op in others if _REDUCTIONS.get(op.name) != extreme]
    last = producer(end.operands[0])
    if last is None or last.name not in _REDUCTIONS:
        return "", []
    return _REDUCTIONS[last.name], [op for op in body if op != last]


def _compiled(hivm: Module) -> set[tuple[Location, ...]]:
    """The operations of the kernel that left a trace in HIVM."""
    return {provenance(op) for op in hivm.walk()}


def _holds_positions(module: Module, reduce: Operation) -> bool:
    """Whether the second tensor runs from 0 to the end of the reduced axis."""
    indices = reduce.operands[1]
    length = shape(indices)[reduce.attributes["dimensions"][0]] or 0
    return integer_bounds(module, indices) == (0, length - 1)
