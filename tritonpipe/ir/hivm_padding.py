"""The buffers in UB that the compiler has padded, and the transfers that made it do so."""

from typing import NamedTuple

from tritonpipe.ir.hivm import BLOCK_BYTES, MemRef, memref
from tritonpipe.ir.hivm_flow import BufferFlow, spread
from tritonpipe.ir.hivm_transfers import Transfer, transfers
from tritonpipe.ir.module import Module
from tritonpipe.ir.value_flow import Node


class Padded(NamedTuple):
    transfer: Transfer
    data: MemRef
    """The part of the buffer that holds values."""
    buffer: MemRef
    culprit: Transfer | None
    """The transfer that needs this layout, which may be this one. None if a vector op does."""

    @property
    def by_element(self) -> bool:
        """Whether each element is padded, rather than each row."""
        return self.data.innermost_stride != 1


def padded_transfers(module: Module) -> list[Padded]:
    flow = module.analysis(BufferFlow)
    found = [
        (transfer, padding)
        for transfer in module.analysis(transfers)
        if (padding := _padding(transfer))
    ]
    culprits = {each.ub_views[-1]: each for each, _ in found if _needs_padding(each)}

    def same_layout(node: Node) -> list[Node]:
        neighbours = (*flow.sources[node], *flow.dependents[node])
        return [each for each in neighbours if _layout(each) == _layout(node)]

    blamed = {node: culprits[seed] for node, seed in spread(culprits, same_layout).items()}
    return [
        Padded(each, *padding, each if _needs_padding(each) else blamed.get(each.ub_views[-1]))
        for each, padding in found
    ]


def _padding(transfer: Transfer) -> tuple[MemRef, MemRef] | None:
    """The compiler pads a buffer by allocating a larger one and taking a subview of that."""
    if len(transfer.ub_views) < 2 or transfer.ub.is_dense:
        return None
    *_, view, allocation = transfer.ub_views
    data, buffer = memref(view.value), memref(allocation.value)
    if view.kind != "memref.subview" or not data or not buffer or data.is_dense:
        return None
    if None in data.shape or None in buffer.shape:
        return None
    # A constant mask takes a subview too, but the same one on both sides.
    masked = len(data.shape) == len(buffer.shape) and transfer.tile.elements == buffer.elements
    return None if masked else (data, buffer)


def _needs_padding(transfer: Transfer) -> bool:
    tile = transfer.tile
    if tile.innermost_stride != 1:
        return True
    row_bytes = (tile.shape[-1] or 1) * tile.element_bytes
    return not transfer.gm.is_dense and row_bytes % BLOCK_BYTES != 0


def _layout(node: Node) -> object:
    type = memref(node.value)
    return type and (type.space, len(type.shape), type.shape[0])
