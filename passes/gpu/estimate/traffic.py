"""What a kernel's global accesses ask of L1, L2 and device memory."""

from collections import defaultdict
from collections.abc import Mapping
from math import prod

import numpy as np

from tritonpipe.analysis import Tensor
from tritonpipe.ir import Array, Node, Operation, Samples, ValueFlow, users
from tritonpipe.ir.gpu import SECTOR_BYTES, WARP_THREADS, Access

from .spreads import held, spreads
from .work import Stretch, Work

LINE_BYTES = 128
_STAYS_IN_L1 = 32 * 1024


class Traffic:
    """`ends` has the first and the last sample alone, since addresses are large tensors."""

    def __init__(self, flow: ValueFlow, ends: Samples, tensors: Mapping[str, Tensor]) -> None:
        self._flow = flow
        self._ends = ends
        self._tensors = tensors
        # By argument, and by whether it is written: each stretch's bytes for one program.
        self._moved: dict[tuple[Node, bool], dict[int, float]] = defaultdict(dict)
        self._reach: dict[Node, int] = defaultdict(int)

    def add_access(self, access: Access, width: int, active: float, stretch: Stretch) -> None:
        """`active` is the share of its elements that the mask lets through."""
        shape, size = access.address.type.shape, access.pointee.bytes
        offsets = self._ends[access.address]
        block = np.broadcast_to(offsets[0], shape)
        instructions = held(access.address) / width * stretch.warps
        stretch.indexing += instructions
        stretch.requests += instructions * max(_lines_of_warp(access, block, width) * active, 1)

        base, writes = _base(access.address), access.verb != "load"
        self._reach[base] = max(self._reach[base], int(offsets.max()) + size)
        self._note(base, writes, _distinct(block, size) * size * active, stretch)
        if not writes and self._bytes(base) <= _STAYS_IN_L1:
            return
        sectors, lines = (_distinct(block, unit) * active for unit in (SECTOR_BYTES, LINE_BYTES))
        stretch.l2_bytes += sectors * SECTOR_BYTES
        stretch.l2_lines += lines
        stretch.written_lines += lines * writes
        if access.verb == "atomic":
            stretch.atomic_bytes += sectors * SECTOR_BYTES

    def add_bulk_copy(self, op: Operation, moved: float, writes: bool, stretch: Stretch) -> None:
        stretch.l2_bytes += moved
        stretch.l2_lines += moved / LINE_BYTES
        self._note(self._described(self._flow[op.operands[0]]), writes, moved, stretch)

    def total(self, work: Work) -> None:
        for (base, writes), by_stretch in self._moved.items():
            size, moved = self._bytes(base), sum(by_stretch.values()) * work.programs
            if writes:
                work.written_bytes += min(size, moved)
            else:
                work.read_bytes += min(size, moved)
                # What several programs share stays in L2, since they run at about the same time.
                is_shared = max(by_stretch.values()) * work.programs > size * 1.5
                if len(by_stretch) > 1 and not is_shared:
                    work.reread_bytes += max(moved - size, 0)

    def _note(self, base: Node, writes: bool, moved: float, stretch: Stretch) -> None:
        by_stretch = self._moved[base, writes]
        by_stretch[id(stretch)] = by_stretch.get(id(stretch), 0) + moved * stretch.runs

    def _bytes(self, base: Node) -> int:
        """A launch that states no tensor has it as large as its addresses reach."""
        if base.is_argument and (tensor := self._tensors.get(base.argument_name)):
            return min(prod(tensor.shape), tensor.span) * tensor.itemsize
        return self._reach[base]

    def _described(self, descriptor: Node) -> Node:
        """A descriptor that the kernel makes is written to scratch memory, and read back."""
        scratch = _base(descriptor)
        makers = (op for op in users(scratch.value) if op.name == "ttng.tensormap_create")
        return next((_base(self._flow[op.operands[1]]) for op in makers), scratch)


def _base(address: Node) -> Node:
    seen = set()
    while address.inputs and address not in seen and not address.is_loaded:
        seen.add(address)
        address = address.inputs[-1 if address.kind == "arith.select" else 0]
    return address


def _distinct(addresses: Array, unit: int) -> int:
    return len(np.unique(addresses // unit))


def _lines_of_warp(access: Access, block: Array, width: int) -> int:
    """How many lines one instruction of the first warp touches."""
    lanes = [slice(0, axis.lanes * axis.run, axis.run) for axis in spreads(access.address)]
    starts = block[tuple(lanes)]
    filled = min(starts.size, WARP_THREADS) * width * access.pointee.bytes // LINE_BYTES
    return max(_distinct(starts, LINE_BYTES), filled)
