"""Whether a launch covers the same elements with another block, at every size that it can have."""

from tritonpipe.fixes.analysis.callers import LaunchCall
from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.analysis.resizing import Resizable
from tritonpipe.fixes.analysis.scopes import host_value
from tritonpipe.fixes.analysis.sites import heuristics_may_read
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.rewrites.configs.grid import Division, follows_elsewhere


def assumption(
    kernel: Function,
    launch: LaunchCall,
    proof: Resizable,
    grid: Division | None,
    old: int,
    new: int,
) -> str:
    """What the launch's text leaves unproved, if anything. `grid` is the axis that follows."""
    block = proof.block
    passed = {
        name: host_value(launch.source, argument)
        for name, argument in kernel.arguments_of(launch.call).items()
    }
    is_fixed = block not in passed or passed[block].evaluate({}) is not None
    if follows_elsewhere(launch.source, launch.grid, proof.axis, block) and not proof.steps_by_grid:
        return f"another axis of the grid changes with {block}"
    if heuristics_may_read(kernel, block):
        return f"`@triton.heuristics` may compute another constexpr from {block}"
    for length in proof.unmasked_loops:
        if not is_fixed or not _is_multiple(length.substituted(passed), max(old, new)):
            return f"no mask ends the loop, so its length must be a multiple of {max(old, new)}"
    if grid is None or grid.total is None:
        return ""
    if is_fixed and _is_multiple(grid.total, max(old, new)):
        return ""
    if not grid.rounds_up:
        return f"the grid rounds down, so sizes must be multiples of {max(old, new)}"
    for access in proof.needing_masks(growing=new > old):
        room = ((grid.total - bound.substituted(passed)).evaluate({}) for bound in access.bounds)
        if not any(spare is not None and spare >= 0 for spare in room):
            return (
                f"the mask on line {access.place.line} must end the data where the grid does, "
                "as it does in these launches"
                if access.bounds
                else f"no mask ends the data, so sizes must be multiples of {max(old, new)}"
            )
    return ""


def _is_multiple(value: Polynomial, size: int) -> bool:
    return all(coefficient % size == 0 for _, coefficient in value.terms)
