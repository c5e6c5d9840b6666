"""The buffers that ttgir allocates in shared memory."""

import re
from math import prod
from typing import NamedTuple

from tritonpipe.ir import (
    MERGE,
    Module,
    Operation,
    ValueFlow,
    backward_slice,
    dimensions,
    element_bits,
)

_MEMORY = re.compile(r"!ttg\.memdesc<((?:\d+x)+)(\w+)")


class SharedBuffer(NamedTuple):
    op: Operation
    shape: tuple[int, ...]
    """Of one copy."""
    element: str
    copies: int
    """More than one for a load that is pipelined."""

    @property
    def bytes(self) -> int:
        return self.copies * prod(self.shape) * max(element_bits(self.element) // 8, 1)

    @property
    def description(self) -> str:
        block = f"a {dimensions(*self.shape)} {self.element} block"
        return f"{self.copies} copies of {block}" if self.copies > 1 else block


def shared_buffers(module: Module) -> list[SharedBuffer]:
    """The largest first. The scratch space of reductions and layout changes is not among them."""
    flow = module.analysis(ValueFlow)
    # With warp specialization, a buffer is indexed in the partitions that it is passed to.
    picked = (flow[op.operands[0]] for op in module.walk("ttg.memdesc_index"))
    indexed = {node.value for node in backward_slice(picked, lambda node: node.kind == MERGE)}
    buffers = []
    for op in module.walk("ttg.local_alloc"):
        if match := _MEMORY.match(str(op.result.type)):
            shape = [int(size) for size in match[1].split("x")[:-1]]
            copies = shape.pop(0) if op.result in indexed else 1
            buffers.append(SharedBuffer(op, tuple(shape), match[2], copies))
    return sorted(buffers, key=lambda buffer: -buffer.bytes)
