"""Which accesses send the threads of a warp to scattered addresses."""

from tritonpipe.ir.axis import AxisAnalysis
from tritonpipe.ir.axis_steps import SAME, Spacing, Steps, usual_steps
from tritonpipe.ir.gpu_accesses import Access, global_accesses
from tritonpipe.ir.module import Module

_WARP = 32


def uncoalesced(module: Module) -> dict[Access, tuple[int, Steps]]:
    """Each such access, the axis along which its threads lie, and its step along every axis."""
    facts = module.analysis(AxisAnalysis).facts
    suspects = [
        (access, access.layout.order)
        for access in module.analysis(global_accesses)
        if access.layout and access.provable_width(facts) == 1 and access.address in facts
    ]
    steps = usual_steps((access.address for access, _ in suspects), facts)
    found = {}
    for access, order in suspects:
        own = steps[access.address]
        if (axis := _scattered_axis(access, order, own)) is not None:
            found[access] = axis, own
    # On AMD, LLVM makes one load of an even and an odd one.
    halves = [each for each, (axis, own) in found.items() if each.merges and own[axis].size == 2]
    if len(halves) > 1:
        for access in halves:
            del found[access]
    return found


def _scattered_axis(access: Access, order: tuple[int, ...], steps: Steps) -> int | None:
    sharing = 1
    for axis in order:
        step = steps[axis]
        if step.spacing == Spacing.UNKNOWN or step.is_next:
            return None
        if step != SAME:
            # Going backwards touches the same sectors, and loses only the chance of a vector.
            return None if step.size == -1 and access.limit == 1 else axis
        # Threads that share an address cost nothing. Those that are left take the next axis.
        sharing *= access.address.type.shape[axis]
        if sharing >= _WARP:
            return None
    return None
