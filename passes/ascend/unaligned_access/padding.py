"""The buffers in UB that the compiler has padded, and the transfers that made it do so."""

from typing import NamedTuple

from tritonpipe.ir import MERGE, Module, Node, attribute, spread
from tritonpipe.ir.ascend import (
    BLOCK_BYTES,
    BufferFlow,
    MemRef,
    Transfer,
    gm_transfers,
    lies_in,
    memref,
)

_ALLOCATIONS = {"hivm.hir.pointer_cast", "memref.alloc", "arith.select"}
"""A select picks one half of a double buffer."""


class Padded(NamedTuple):
    transfer: Transfer
    data: MemRef
    """The part of the buffer that holds values."""
    buffer: MemRef
    culprit: Transfer | None
    """The transfer that needs this layout, which may be this one. None if a vector op does."""

    @property
    def has_halved_rows(self) -> bool:
        """Whether the two vector cores beside a cube each take a part of every row."""
        shared = attribute(self.transfer.op, "tiled_op") is not None
        return shared and self.data.row_bytes < self.transfer.tile.row_bytes


def padded_transfers(module: Module) -> list[Padded]:
    """In program order."""
    flow = module.analysis(BufferFlow)
    data_views = {node for node in flow.values.nodes if _strips_padding(node)}
    padded_buffers = {view.inputs[0] for view in data_views}
    found: dict[Transfer, Node] = {}
    for transfer in module.analysis(gm_transfers):
        if len(transfer.local_views) < 2:
            continue
        *_, view, _allocation = transfer.local_views
        if view in data_views and not transfer.local.is_dense and not _is_mask(view, transfer):
            found[transfer] = view

    def same_layout(node: Node) -> list[Node]:
        neighbours = (*flow.sources[node], *flow.dependents[node])
        return [
            neighbour
            for neighbour in neighbours
            if neighbour in padded_buffers or _carries_buffer(neighbour)
        ]

    culprits = {
        view.inputs[0]: transfer for transfer, view in found.items() if _needs_padding(transfer)
    }
    blamed = spread(culprits, same_layout)
    return [
        Padded(
            transfer=transfer,
            data=memref(view.value),
            buffer=memref(view.inputs[0].value),
            culprit=transfer if _needs_padding(transfer) else blamed.get(view.inputs[0]),
        )
        for transfer, view in found.items()
    ]


def _strips_padding(view: Node) -> bool:
    """The compiler pads a buffer by allocating a larger one and taking a subview of that.

    To align strides it adds an axis. To align a transpose it only lengthens some, as though a user
    had taken a slice, but a user's slice has a location of its own.
    """
    if view.kind != "memref.subview" or (allocation := view.inputs[0]).kind not in _ALLOCATIONS:
        return False
    data, buffer = memref(view.value), memref(allocation.value)
    if data.space != "ub" or data.is_dense or None in (*data.shape, *buffer.shape):
        return False
    return len(data.shape) < len(buffer.shape) or view.op.location == allocation.op.location


def _is_mask(view: Node, transfer: Transfer) -> bool:
    """Whether the subview is from a constant mask: the block is then as large in GM as in UB."""
    allocated = memref(view.inputs[0].value).shape
    return any(memref(gm_view.value).shape == allocated for gm_view in transfer.gm_views)


def _carries_buffer(node: Node) -> bool:
    return node.kind == MERGE and lies_in(node.value, "ub")


def _needs_padding(transfer: Transfer) -> bool:
    """Whether it moves elements, or rows, that would not each start on a block of UB."""
    tile, moved = transfer.tile, transfer.gm
    if moved.innermost_stride != 1:
        return True
    return not (tile.is_dense and moved.is_dense) and tile.row_bytes % BLOCK_BYTES != 0
