"""Which accesses send the threads of a warp to scattered addresses."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from tritonpipe.ir.axis.analysis import AxisAnalysis
from tritonpipe.ir.gpu.accesses import WARP_THREADS, Access, global_accesses
from tritonpipe.ir.gpu.steps import SAME, Spacing, Steps, usual_steps
from tritonpipe.ir.module import Module
from tritonpipe.ir.traversal import backward_slice
from tritonpipe.ir.value_flow import Node, ValueFlow

SECTOR_BYTES = 32
"""The smallest unit in which memory is read or written."""

_SUMS = ("arith.addi", "tt.addptr", "tt.splat", "tt.broadcast")


def uncoalesced(
    module: Module, args: Mapping[Node, int] | None = None
) -> dict[Access, tuple[int, Steps]]:
    """Each such access, the axis along which its threads lie, and its step along every axis.

    With `args`, it is for a launch that gives those values.
    """
    facts = module.analysis(AxisAnalysis).facts
    suspects = [
        (access, access.layout.order)
        for access in module.analysis(global_accesses)
        if access.layout
        and access.address in facts
        and (access.provable_width(facts) == 1 or _is_short(access, access.layout.order[0]))
    ]
    steps = usual_steps((access.address for access, _ in suspects), facts, args or {})
    descriptors = _descriptor_fields(module)
    found = {}
    for access, order in suspects:
        own = steps[access.address]
        # A descriptor's last stride is always 1, though Triton passes it at run time.
        if any(step.cause and step.cause.origin in descriptors for step in own):
            continue
        if (axis := _scattered_axis(access, order, own)) is not None:
            found[access] = axis, own
    for access in list(_merged_fields(found)):
        del found[access]
    return found


def _descriptor_fields(module: Module) -> set[Node]:
    """Where the GPU has no descriptors, each becomes a pointer and integers of the same name."""
    arguments = (node for node in module.analysis(ValueFlow).nodes if node.is_argument)
    names = {node: node.argument_name for node in arguments}
    pointers = {name for node, name in names.items() if node.type.is_pointer}
    return {node for node, name in names.items() if name in pointers and not node.type.is_pointer}


def _merged_fields(found: dict[Access, tuple[int, Steps]]) -> Iterator[Access]:
    """On AMD, LLVM makes one load of those that read every field of a record, such as a pair."""
    records = defaultdict(list)
    for access, (axis, steps) in found.items():
        if access.merges and not access.mask and steps[axis].size > 1:
            records[steps[axis].size, _variable_terms(access)].append(access)
    for (size, _), fields in records.items():
        if len(fields) >= size:
            yield from fields


def _variable_terms(access: Access) -> frozenset[Node]:
    """What the address is a sum of, less its constants."""
    parts = backward_slice(access.operands, lambda node: node.kind in _SUMS)
    return frozenset(node for node in parts if node.kind not in (*_SUMS, "arith.constant"))


def _is_short(access: Access, axis: int) -> bool:
    """Whether even a contiguous row along this axis leaves most of a sector unused."""
    return access.address.type.shape[axis] * access.pointee.bytes < SECTOR_BYTES // 2


def _scattered_axis(access: Access, order: tuple[int, ...], steps: Steps) -> int | None:
    """The axis along which a warp's threads go to distant addresses, if there is one."""
    if len(order) > 1 and steps[order[0]].is_next and _is_short(access, order[0]):
        pitch = abs(steps[order[1]].size) * access.pointee.bytes
        return order[1] if pitch >= SECTOR_BYTES else None
    sharing = 1
    for axis in order:
        step = steps[axis]
        if step.spacing == Spacing.UNKNOWN or step.is_next:
            return None
        if step != SAME:
            # Going backwards touches the same sectors as going forwards.
            return None if step.size == -1 else axis
        # Threads that share an address cost nothing. Those that are left take the next axis.
        sharing *= access.address.type.shape[axis]
        if sharing >= WARP_THREADS:
            return None
    return None
