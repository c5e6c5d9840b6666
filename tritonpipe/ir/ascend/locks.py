"""The lock under which HIVM runs the atomics that the hardware lacks."""

from tritonpipe.ir.bindings import Operation
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import nested


def locked_operations(module: Module) -> dict[Operation, list[Operation]]:
    """For each lock, all that runs until it is released. It may be taken around a whole loop."""
    held: dict[Operation, list[Operation]] = {}
    for lock in module.walk("hivm.hir.sync_block_lock"):
        block = [view.operation for view in lock.block.operations]
        held[lock] = []
        for op in block[block.index(lock) + 1 :]:
            if op.name == "hivm.hir.sync_block_unlock":
                break
            held[lock] += [op, *nested(op)]
    return held
