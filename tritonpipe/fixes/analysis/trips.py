"""Whether a store in a loop can reach, in one trip, what another lane writes in another.

A loop over sub-blocks around that loop would change which of the two comes last.
"""

import math
from collections.abc import Mapping, Sequence

from tritonpipe.fixes.analysis.overlap import is_named_stride
from tritonpipe.fixes.analysis.polynomial import Polynomial, Product
from tritonpipe.fixes.analysis.traces import INDEX, SUB_BLOCK, TILE, TRIP, Access, Trace
from tritonpipe.model.kernel import Job


def trips_are_disjoint(trace: Trace, access: Access, block: str, jobs: Sequence[Job]) -> bool:
    """Each trip must move by whole blocks or rows, or along another axis of its tensor."""
    length = Polynomial.of(int(block) if block.isdigit() else block)
    # A mask may count from the first element of all, or from that of the block.
    within = (bound - Polynomial.of(TILE) * length for bound in access.bounds)
    pitch = access.address.factor_of(INDEX)
    rows = [pitch * row for row in (length, Polynomial.of(SUB_BLOCK), *access.bounds, *within)]
    return all(
        any(move.is_multiple_of(row) for row in rows)
        or all(_is_on_other_axis(access, move, job) for job in jobs)
        for move in _moves(trace, access.address)
    )


def _moves(trace: Trace, address: Polynomial) -> list[Polynomial]:
    """For each term that changes between trips, what that change is a multiple of."""
    return [
        Polynomial(frozenset({step}))
        for term in address.terms
        if _has(term[0], TRIP)
        for step in Polynomial(frozenset({term})).substituted(trace.steps).terms
    ]


def _is_on_other_axis(access: Access, move: Polynomial, job: Job) -> bool:
    lanes = Polynomial(frozenset(term for term in access.address.terms if _has(term[0], INDEX)))
    if not any(map(is_named_stride, move.inputs | lanes.inputs)):
        return False
    pitches = [_pitch(value, job.args | job.constexprs) for value in (move, lanes)]
    tensors = (
        tensor
        for launch in job.launches
        for name, tensor in launch.tensors.items()
        if name in access.address.inputs
    )
    return all(pitches) and any(
        (pitches[0] % stride == 0) != (pitches[1] % stride == 0)
        for tensor in tensors
        for stride in tensor.strides
        if stride
    )


def _has(product: Product, name: str) -> bool:
    return any(name in symbol.inputs for symbol in product)


def _pitch(value: Polynomial, known: Mapping[str, object]) -> int:
    """The greatest number that it is known to be a multiple of."""
    numbers = {name: number for name, number in known.items() if isinstance(number, int)}
    return math.gcd(
        *(
            times * math.prod(numbers.get(symbol.name, 1) for symbol in product)
            for product, times in value.terms
        )
    )
