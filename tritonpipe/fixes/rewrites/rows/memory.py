"""Whether loads and stores that passes repeat or reorder still see and leave the same data."""

import math
from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

from tritonpipe.fixes.analysis.overlap import is_named_stride, overlaps
from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.rewrites.rows.steps import Access, Item, Kind, Step, placements
from tritonpipe.fixes.rewrites.rows.values import LANE, UNKNOWN
from tritonpipe.model.launch import Launch


class Placed(NamedTuple):
    access: Access
    step: Step
    around: tuple[Item, ...]
    position: int

    @property
    def old_position(self) -> tuple[int, int]:
        return self.step.order, self.step.accesses.index(self.access)


class Memory:
    """Tensors are taken to overlap as they do in some launch, and in no other way."""

    def __init__(self, launches: Sequence[Launch], block: Polynomial) -> None:
        self._launches, self._block = launches, block
        self._overlaps: dict[frozenset[str], list[Launch]] = {}
        for launch in launches:
            for first, second, _ in overlaps(launch):
                self._overlaps.setdefault(frozenset({first, second}), []).append(launch)

    def conflict(self, first: Access, second: Access) -> bool:
        """Whether their order may matter."""
        if first.synchronizes or second.synchronizes:
            return True
        pairs = (
            frozenset({one, other}) for one in first.pointer.roots for other in second.pointer.roots
        )
        meet = any(len(pair) == 1 or UNKNOWN in pair or pair in self._overlaps for pair in pairs)
        return meet and (first.writes or second.writes) and not self._are_halves(first, second)

    def can_interleave(self, first: Access, second: Access) -> bool:
        """Whether one sub-block may do both before the next does either."""
        return not self.conflict(first, second) or self._are_aligned(first, second)

    def hazard(self, items: list[Item]) -> tuple[Access, Access] | None:
        """Two accesses, in their old order, that may now give another result."""
        placed = [
            Placed(access, item.step, around, at)
            for at, (item, around) in enumerate(placements(items))
            if item.step
            for access in item.step.accesses
        ]
        placed.sort(key=lambda one: one.old_position)
        for first, second in combinations_with_replacement(placed, 2):
            if self.conflict(first.access, second.access) and not self._is_kept(first, second):
                return first.access, second.access
        return None

    def _is_kept(self, first: Placed, second: Placed) -> bool:
        shared = [step for step in first.step.parents if step in second.step.parents]
        old_loops = [step for step in shared if step.kind is Kind.LOOP]
        if any(
            step.separates(first.step, second.step)
            for step in shared
            if step.is_static or not old_loops
        ):
            return True
        around = [item for item in first.around if item in second.around]
        loops = [item.step for item in around if item.step and item.step.kind is Kind.LOOP]
        pair = first.access, second.access
        if not set(loops) <= set(old_loops):
            return False
        if not all(self._trips_differ(*pair, loop) for loop in old_loops if loop not in loops):
            return False
        passes = [at for at, item in enumerate(around) if item.step is None]
        if not passes:
            return first.position <= second.position
        inside = [item.step for item in around[passes[0] :] if item.step in loops and item.step]
        address = first.access.pointer.number
        if not all(
            self._trips_differ(*pair, loop) for loop in inside if loop.trip in address.inputs
        ):
            return False
        return (first is second and not inside) or self._are_aligned(*pair)

    def _distance(self, first: Access, second: Access) -> Polynomial:
        """Between two addresses. Two views of the same elements count as one tensor."""
        names: dict[str, str] = {}
        launches = self._overlaps.get(first.pointer.roots | second.pointer.roots, [])
        if launches and len(first.pointer.roots) == len(second.pointer.roots) == 1:
            (one,), (other,) = first.pointer.roots, second.pointer.roots
            if all(_is_same_view(launch, one, other) for launch in launches):
                names[other] = one
                strides = sorted(_strides(launches, one))
                for name, equal in combinations(strides, 2):
                    if all(launch.args[name] == launch.args[equal] for launch in launches):
                        names.setdefault(equal, name)
        same = {name: Polynomial.of(equal) for name, equal in names.items()}
        return (second.pointer.number - first.pointer.number).substituted(same)

    def _are_aligned(self, first: Access, second: Access) -> bool:
        """Whether each lane has its own addresses, and uses the same ones in both."""
        shape = first.pointer.shape
        if shape != second.pointer.shape or self._distance(first, second).terms:
            return False
        masks = [access.mask.number if access.mask else None for access in (first, second)]
        is_tile = len(shape) == 2 and masks[0] == masks[1]
        return bool(_slope(first.pointer.number, LANE)) and (shape == (LANE,) or is_tile)

    def _are_halves(self, first: Access, second: Access) -> bool:
        """Whether one starts where the other's mask ends, as in `x + i` and `x + n + i`."""
        if not (first.mask and second.mask and _is_row(first) and _is_row(second)):
            return False
        distances = {self._distance(first, second), self._distance(second, first)}
        is_fixed = not any("<trip" in name for name in first.pointer.number.inputs)
        return is_fixed and bool(distances & first.mask.bounds & second.mask.bounds)

    def _trips_differ(self, first: Access, second: Access, loop: Step) -> bool:
        """Whether each trip of the loop has a row of its own, the same one in both accesses."""
        pitch = _slope(first.pointer.number, loop.trip)
        if not (pitch and _is_row(first) and self._are_aligned(first, second)):
            return False
        bounds = first.mask.bounds & second.mask.bounds if first.mask and second.mask else set()
        lengths = {self._block, *bounds}
        if any(pitch.is_multiple_of(length) for length in lengths):
            return True
        # Otherwise it must step by the tensor's own stride, which keeps its rows apart.
        root = min(first.pointer.roots)
        launches = [launch for launch in self._launches if root in launch.tensors]
        return any(
            pitch.is_multiple_of(Polynomial.of(stride))
            and all(
                min(length.evaluate(_integers(launch)) or math.inf for length in lengths)
                <= launch.args[stride]
                for launch in launches
            )
            for stride in filter(is_named_stride, _strides(launches, root))
        )


def _is_row(access: Access) -> bool:
    pointer = access.pointer
    return pointer.shape == (LANE,) and _slope(pointer.number, LANE) == Polynomial.of(1)


def _slope(address: Polynomial, name: str) -> Polynomial | None:
    """What the address grows by with the symbol, if it is linear in it and not constant."""
    for product, _ in address.terms:
        dependent = [symbol.name for symbol in product if name in symbol.inputs]
        if dependent not in ([], [name]):
            return None
    slope = address.factor_of(name)
    return slope if slope.terms else None


def _is_same_view(launch: Launch, one: str, other: str) -> bool:
    first, second = launch.tensors[one], launch.tensors[other]
    return (first.offset, first.itemsize, first.span) == (
        second.offset,
        second.itemsize,
        second.span,
    )


def _strides(launches: Sequence[Launch], root: str) -> set[str]:
    """The arguments that are a stride of this tensor in every one of these launches."""
    found = [
        {name for name, value in _integers(launch).items() if value in launch.tensors[root].strides}
        for launch in launches
    ]
    return set.intersection(*found) if found else set()


def _integers(launch: Launch) -> dict[str, int]:
    return {name: value for name, value in launch.args.items() if type(value) is int}
