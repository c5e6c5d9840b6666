"""Finds a kernel's block sizes, and proves that one can change without changing any result."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from tritonpipe.fixes.analysis.independence import independent
from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.analysis.traces import Access, Trace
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
