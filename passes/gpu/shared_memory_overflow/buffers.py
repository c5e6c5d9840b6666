"""The buffers that ttgir allocates in shared memory."""

import re
from math import prod
from typing import NamedTuple

from tritonpipe.ir import Module, Operation, dimensions, element_bits, users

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
    buffers = []
    for op in module.walk("ttg.local_alloc"):
        if match := _MEMORY.match(str(op.result.type)):
            shape = [int(size) for size in match[1].split("x")[:-1]]
            staged = any(user.name == "ttg.memdesc_index" for user in users(op.result))
            copies = shape.pop(0) if staged else 1
            buffers.append(SharedBuffer(op, tuple(shape), match[2], copies))
    return sorted(buffers, key=lambda buffer: -buffer.bytes)
