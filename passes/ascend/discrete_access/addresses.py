"""Why an access needs a loop: how its address depends on the loop's counters."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from tritonpipe.ir import (
    INDUCTION,
    Module,
    Node,
    Operation,
    constant,
    nested,
    spread,
)
from tritonpipe.ir.ascend import (
    BufferFlow,
    Nest,
    access_loops,
    element_loops,
    gm_transfers,
    lies_in,
)

_REMAINDERS = {"arith.remsi", "arith.remui"}
_DIVISIONS = {"arith.divsi", "arith.divui", "arith.shrsi", "arith.shrui"}
_LINEAR = {
    INDUCTION,
    "affine.apply",
    *(f"arith.{name}" for name in ("addi", "subi", "muli")),
    *(f"arith.{name}" for name in ("extsi", "extui", "trunci", "index_cast")),
}


Kind = Literal["loaded", "wrap-around", "repeated", "reversed", "computed"]


class Indexing(NamedTuple):
    """What keeps an index from being `base + arange * stride`."""

    kind: Kind
    origin: Operation | None = None
    """The load or the arithmetic, ahead of the loop, that made the index so."""


def indexing(module: Module, nest: Nest) -> Indexing:
    irregular = module.analysis(_irregular_buffers)
    for buffer in nest.index_buffers(module):
        if lies_in(buffer.value, "gm"):
            return Indexing("loaded")
        if buffer in irregular:
            return irregular[buffer]
    steps = nest.address_steps(module)
    return Indexing(_kind(steps) or "computed")


def has_linear_rows(module: Module, nest: Nest) -> bool:
    """Whether the address rises steadily in the innermost of several loops."""
    steps = nest.address_steps(module, outermost=len(nest.loops) - 1)
    return len(nest.loops) > 1 and _kind(steps) is None


def _kind(steps: list[Node]) -> Kind | None:
    """None if the address rises linearly."""
    kinds = {step.kind for step in steps}
    if kinds & _REMAINDERS:
        return "wrap-around"
    if kinds & _DIVISIONS:
        return "repeated"
    if kinds - _LINEAR:
        return "computed"
    varying = set(steps)
    return "reversed" if any(_negates(step, varying) for step in steps) else None


def _negates(step: Node, varying: set[Node]) -> bool:
    if step.kind == "arith.subi":
        return step.inputs[1] in varying
    return step.kind == "arith.muli" and any(
        (constant(factor.value) or 0) < 0 for factor in step.inputs
    )


def _irregular_buffers(module: Module) -> dict[Node, Indexing]:
    """The buffers that are computed, element by element, from a load, a `%` or a division."""
    flow = module.analysis(BufferFlow)
    seeds: dict[Node, Indexing] = {}
    for node, known in _irregularities(module, flow):
        seeds.setdefault(node, known)
    return spread(seeds, lambda node: flow.dependents[node])


def _irregularities(module: Module, flow: BufferFlow) -> Iterator[tuple[Node, Indexing]]:
    """In order of preference as a cause: loads, the latest first, then `%`, then divisions."""
    for nest in reversed(module.analysis(access_loops)):
        if nest.access.name == "memref.load":
            yield flow.buffer(nest.access.results[0]), Indexing("loaded", nest.access)
    for transfer in reversed(module.analysis(gm_transfers)):
        if transfer.verb == "load":
            yield flow.buffer(transfer.local_views[0].value), Indexing("loaded", transfer.op)
    for nest in module.analysis(element_loops):
        for op in nested(nest.loops[0]):
            if op.name in _REMAINDERS:
                yield flow.buffer(op.results[0]), Indexing("wrap-around", op)
    for op in module.walk("hivm.hir.vdiv", "hivm.hir.vshr"):
        yield flow.buffer(op.operands[2]), Indexing("repeated", op)
