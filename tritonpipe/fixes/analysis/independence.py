"""Proofs that a kernel's block can be split up, or given another size."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

from tritonpipe.fixes.analysis.lanes import LaneAnalysis
from tritonpipe.fixes.analysis.overlap import equal_arguments, overlaps
from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.analysis.traces import INDEX, Access, Trace
from tritonpipe.fixes.analysis.trips import trips_are_apart
from tritonpipe.fixes.edits.bundles import functions_of
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.model.kernel import Job


@dataclass(frozen=True)
class Resizable:
    """Each element's result is the same for any size of the block, if the element is reached."""

    block: str
    axis: int | None
    """The grid's axis that must follow the block. None where a loop in the kernel does."""
    accesses: tuple[Access, ...]
    has_sub_blocks: bool = False
    """Whether the kernel loops over sub-blocks, so that a smaller block saves no memory."""
    unmasked_loops: frozenset[Polynomial] = frozenset()
    """The lengths of the loops that no mask ends. Each must be a whole number of blocks."""
    steps_by_grid: bool = False
    """Whether its loop shares the blocks among however many programs there are."""

    def needing_masks(self, growing: bool) -> list[Access]:
        """A smaller block reaches no further, so only a larger one needs masked loads."""
        return [
            access for access in self.accesses if access.along_block and (access.writes or growing)
        ]

    def extent(self, known: Mapping[str, int], growing: bool) -> int | None:
        """The first index at which masks turn off each of those accesses, if it is known."""
        limits = []
        for access in self.needing_masks(growing):
            bounds = [bound.evaluate(known) for bound in access.bounds]
            if not (evaluated := [limit for limit in bounds if limit is not None]):
                return None
            limits.append(min(evaluated))
        return max(limits, default=None)


def independent(site: Site, block: str, axis: int | None = None, sub_block: str = "") -> Trace:
    """Raises `Unfixable` unless the block's elements can be computed in any order."""
    trace = LaneAnalysis(site.workspace, site.function, block, axis, sub_block).trace
    if bool(trace.starts) == trace.has_sub_blocks:
        raise Unfixable(f"{block} is not the length of one range", site.kernel.location)
    signatures = (job.kernel.signature.items() for job in site.jobs)
    pointers = {name for signature in signatures for name, kind in signature if "*" in str(kind)}
    for name in sorted(pointers):
        _require_apart(trace, _through(trace, name, name), f"`{name}`", {})
    # No launch shows where a pointer that was made from an integer leads, so any two may overlap.
    computed = [one for one in trace.accesses.values() if pointers.isdisjoint(one.address.inputs)]
    _require_apart(trace, combinations(computed, 2), "the target of a computed pointer", {})
    shared = {
        (overlap, tuple(equal_arguments(launch, overlap).items()))
        for job in site.every_job
        for launch in job.launches
        for overlap in overlaps(launch)
    }
    for overlap, names in sorted(shared):
        equal = {name: Polynomial.of(other) for name, other in names}
        buffer = f"`{overlap.first}`, which a launch overlaps with `{overlap.second}`,"
        _require_apart(trace, _through(trace, overlap.first, overlap.second), buffer, equal)
    for access in trace.accesses.values():
        if access.writes and not trips_are_apart(trace, access, block, site.every_job):
            reason = "two elements may write to one address here, in different trips of a loop"
            raise Unfixable(reason, access.place)
    return trace


def _through(trace: Trace, one: str, other: str) -> Iterator[tuple[Access, Access]]:
    """The pairs of accesses through these two pointers, which may be the same one."""
    for first, second in combinations(trace.accesses.values(), 2):
        inputs = first.address.inputs, second.address.inputs
        if any(one in left and other in right for left, right in (inputs, inputs[::-1])):
            yield first, second


def _require_apart(
    trace: Trace, pairs: Iterable[tuple[Access, Access]], buffer: str, equal: dict[str, Polynomial]
) -> None:
    """`pairs` are accesses to one buffer."""
    for first, second in pairs:
        if (first.writes or second.writes) and _may_cross(trace, first, second, equal):
            raise Unfixable(
                f"one element may write to {buffer} where another one uses it, "
                f"here and on line {first.place.line}",
                second.place,
            )


def _may_cross(trace: Trace, first: Access, second: Access, equal: dict[str, Polynomial]) -> bool:
    """Whether two accesses to a buffer can take different elements to one address."""
    distance = (second.address - first.address).substituted(equal)
    if not distance.terms:
        # A scatter that reads what it writes may name an address twice.
        symbols = (symbol for product, _ in first.address.terms for symbol in product)
        return any(INDEX in symbol.inputs and symbol.name != INDEX for symbol in symbols)
    stride, offset = first.address.coefficient(INDEX), distance.evaluate({})
    pitch = first.address.factor_of(INDEX)
    interleaved = (
        pitch == Polynomial.of(stride) and stride and offset is not None and offset % stride
    )
    sides = {distance, distance * Polynomial.of(-1)}
    halves = pitch == Polynomial.of(1) and not sides.isdisjoint(first.bounds & second.bounds)
    # As in a rotary embedding: each element has a row, and the two take half of it each.
    row_halves = any(
        width in sides and (pitch == width + width or trace.halves.get(width) == pitch)
        for column, width in first.columns & second.columns
        if first.address.coefficient(column.name) == 1
    )
    return not (interleaved or halves or row_halves)


def resizable(site: Site, block: str, sub_block: str = "") -> Resizable:
    """Raises `Unfixable` unless the kernel's results are the same for any size of the block."""
    refusals = []
    for axis in (0, 1, 2, None):
        trace = independent(site, block, axis, sub_block)
        refusal = trace.dependence or _unmasked(site, trace, block)
        if refusal is None:
            accesses = tuple(trace.accesses.values())
            loops = frozenset(
                bound
                for access in accesses
                if access.along_block
                for bound in trace.loop_bounds - access.bounds
            )
            return Resizable(
                block, axis, accesses, trace.has_sub_blocks, loops, trace.steps_by_grid
            )
        refusals.append(refusal)
    # The axis whose analysis got furthest is most likely the one that the author meant.
    raise max(refusals, key=lambda refusal: refusal.location.line if refusal.location else 0)


def _unmasked(site: Site, trace: Trace, block: str) -> Unfixable | None:
    """A loop needs no mask if its length is a constant number of blocks."""
    ragged = {
        bound
        for bound in trace.loop_bounds
        for job in site.jobs
        if (bound.evaluate(job.constexprs) or 1) % job.constexprs[block]
    }
    for access in trace.accesses.values():
        if access.along_block and not ragged <= access.bounds:
            return Unfixable(f"no mask stops this where the loop over {block} ends", access.place)
        if access.along_block and not trace.guards <= access.bounds:
            return Unfixable("no mask stops this where the kernel skips blocks", access.place)
    return None


def loop_steps(workspace: Workspace, job: Job) -> list[str]:
    """The block sizes that appear in the range of one of the kernel's loops."""
    loops = [
        node.iter
        for function in functions_of(workspace, job.kernel)
        for node in ast.walk(function.node)
        if isinstance(node, ast.For)
    ]
    used = {
        ast.unparse(node) for loop in loops for node in ast.walk(loop) if isinstance(node, ast.Name)
    }
    return [name for name in block_names(workspace, job) if name in used]


def block_names(workspace: Workspace, job: Job) -> list[str]:
    """What may be a block's size: the constexprs and literals at which ranges end."""
    ends = {
        ast.unparse(size)
        for function in functions_of(workspace, job.kernel)
        for size in function.lengths
    }
    names = [name for name, value in job.constexprs.items() if type(value) is int]
    # A helper or a local constexpr may know a block by another name.
    renamed = any(not end.isdigit() and end not in names for end in ends)
    return [name for name in names if renamed or name in ends] + sorted(filter(str.isdigit, ends))
