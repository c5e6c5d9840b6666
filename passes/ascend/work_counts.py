from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from tritonpipe.analysis import Finding, Launch, Pass, Unit
from tritonpipe.ir import (
    LOOPS,
    Array,
    Node,
    Operation,
    Samples,
    UnknownTripsError,
    ValueFlow,
    ancestors,
    attribute,
    mlir,
    passed_arguments,
    shape,
)
from tritonpipe.ir.ascend import (
    ASCEND_910,
    access_loops,
    cores,
    element_loops,
    lies_in,
    loops_over_programs,
    memref,
)

_TRANSFERS = (
    *("hivm.hir.load", "hivm.hir.store", "hivm.hir.nd2nz", "hivm.hir.fixpipe"),
    *("memref.load", "memref.store"),
)
_FEWEST_SAMPLES, _MOST_SAMPLES = 4096, 65536


@dataclass(frozen=True)
class WorkCounts(Pass):
    """Not a problem: it counts the work of a launch, and gives no time.

    ## What it finds

    Four figures in the job's `metrics`, for all the programs of its largest launch:

    - `scalar_trips`: trips of the loops that the compiler made to go element by element.
    - `vector_elements`: the elements that vector operations work on.
    - `moved_bytes`: what is loaded from GM and stored there, the compiler's workspace included.
    - `batches`: how many rounds the cores need to run every program.

    They are counted in the HIVM, with the launch's grid and arguments. Where a loop's trips differ
    in their work, a sample of them stands for all, and a branch on data counts half. A job with no
    grid has none, and one with a loop whose length depends on data has only `batches`.

    ## Why it matters

    They compare two configs, or a kernel before and after a change, with no device.

    ## Example

    ```sh
    tritonpipe check kernels.py --target Ascend910B3 --verbose
    ```

    ## Fix

    `scalarized-loop` and `discrete-access` point at the lines behind `scalar_trips`, and
    `grid-occupancy` explains `batches`.
    """

    name = "work-counts"
    reads = "hivm"
    targets = ASCEND_910

    def run(self, unit: Unit) -> Iterable[Finding]:
        launch = max(unit.launches, key=lambda launch: launch.programs or 0, default=Launch())
        if not launch.programs or unit.inputs[0].failure or not (chip := cores(unit.module)):
            return ()
        unit.measure("batches", -(-launch.programs // chip.count))
        loops = loops_over_programs(unit.inputs[0].files, unit.env)
        started = min(launch.programs, chip.count) if loops else launch.programs
        try:
            counts = dict(_Counter(unit, launch, started).counts())
        except UnknownTripsError:
            return ()
        for name, count in counts.items():
            unit.measure(name, round(count))
        return ()


class _Counter:
    def __init__(self, unit: Unit, launch: Launch, programs: int) -> None:
        self.module, self.programs = unit.module, programs
        self.flow = self.module.analysis(ValueFlow)
        names, grid = passed_arguments(unit.signature), (*(launch.grid or ()), 1, 1)[:3]
        args: dict[Node, float] = {}
        for function in filter(_is_kernel, self.module.walk("func.func")):
            # The compiler's own arguments come first, and the grid's sizes last.
            *own, x, y, z = (self.flow[value] for value in function.regions[0].blocks[0].arguments)
            named = zip(reversed(own), reversed(names), strict=False)
            args |= {node: launch.args[name] for node, name in named if name in launch.args}
            args |= dict(zip((x, y, z), grid, strict=True))
        # A multiple of the programs, so that each counts equally.
        count = min(2 * programs * -(-_FEWEST_SAMPLES // programs), _MOST_SAMPLES)
        self.samples = Samples(self.flow, (programs, 2), args, count)

    def counts(self) -> Iterator[tuple[str, float]]:
        module = self.module
        nests = [*module.analysis(element_loops), *module.analysis(access_loops)]
        yield "scalar_trips", sum(self.total(nest.access, np.ones(1)) for nest in nests)
        vector = (op for op in module.walk() if op.name.startswith("hivm.hir.v"))
        yield "vector_elements", sum(self.total(op, self.widest(op)) for op in vector)
        moved = 0.0
        for op in module.walk(*_TRANSFERS):
            for outer in [value for value in op.operands if lies_in(value, "gm")][:1]:
                count = self.elements(self.flow[outer]) if "hivm" in op.name else np.ones(1)
                moved += self.total(op, count * memref(outer).element_bytes)
        yield "moved_bytes", moved

    def total(self, op: Operation, each: Array) -> float:
        """Over every time that any program runs `op`."""
        for outer in ancestors(op):
            if outer.name in LOOPS:
                each = each * self.samples.trips(outer).astype(float)
            elif outer.name == "scf.if":
                taken = self.samples.share(self.flow[outer.operands[0]])
                is_first = any(view.operation == op for view in outer.regions[0].blocks[0])
                each = each * (taken if is_first else 1 - taken)
            elif outer.name == "func.func":
                # Two vector cores run this half of a kernel that also uses the cube.
                each = each * (2 if outer.attributes["sym_name"].value.endswith("_mix_aiv") else 1)
            op = outer
        return float(each.mean() * self.programs)

    def widest(self, op: Operation) -> Array:
        """Of the source and the result: a reduction works on all that it reads."""
        buffers = [value for value in op.operands if isinstance(value.type, mlir.MemRefType)]
        groups = list(attribute(op, "operandSegmentSizes") or [len(op.operands)])
        scratch = list(op.operands)[sum(groups[:2]) :]
        sizes = [self.elements(self.flow[value]) for value in buffers if value not in scratch]
        return np.asarray(np.max(np.broadcast_arrays(np.ones(1), *sizes), axis=0))

    def elements(self, buffer: Node) -> Array:
        """A mask shows as a view with computed sizes. One that depends on data counts whole."""
        sizes = shape(buffer.value)
        known = np.full(1, float(prod(size or 1 for size in sizes)))
        if None not in sizes or not buffer.inputs:
            return known
        if buffer.kind not in ("memref.subview", "memref.reinterpret_cast"):
            return self.elements(buffer.inputs[-1 if buffer.kind == "arith.select" else 0])
        _, offsets, count, _ = buffer.op.attributes["operandSegmentSizes"]
        computed = buffer.inputs[1 + offsets :][:count]
        if any(map(self.samples.guess_in, computed)):
            return self.elements(buffer.inputs[0])
        return np.asarray(prod((np.maximum(self.samples[n], 0) for n in computed), start=known))


def _is_kernel(function: Operation) -> bool:
    return attribute(function, "hacc.entry") is not None
