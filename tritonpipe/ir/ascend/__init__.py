"""The public analyses of Ascend's stages. `integer_bounds` reads ttadapter, and the rest HIVM."""

from tritonpipe.ir.ascend.bounds import integer_bounds
from tritonpipe.ir.ascend.buffer_flow import BufferFlow
from tritonpipe.ir.ascend.chip import (
    ALL_BLOCKS_ADVICE,
    ASCEND_910,
    core_types,
    cores,
    loops_over_programs,
)
from tritonpipe.ir.ascend.hivm import BLOCK_BYTES, MemRef, effects, lies_in, memref, provenance
from tritonpipe.ir.ascend.locks import locked_operations
from tritonpipe.ir.ascend.loops import Nest, Trips, access_loops, element_loops
from tritonpipe.ir.ascend.memory import memory_spaces
from tritonpipe.ir.ascend.overflow import Overflow, buffer_notes
from tritonpipe.ir.ascend.strides import stride_argument, stride_remedy
from tritonpipe.ir.ascend.transfers import Transfer, gm_transfers
from tritonpipe.ir.ascend.unwritten import unwritten_stores
from tritonpipe.model.target import MAX_PROGRAMS

__all__ = [
    "ALL_BLOCKS_ADVICE",
    "ASCEND_910",
    "BLOCK_BYTES",
    "MAX_PROGRAMS",
    "BufferFlow",
    "MemRef",
    "Nest",
    "Overflow",
    "Transfer",
    "Trips",
    "access_loops",
    "buffer_notes",
    "core_types",
    "cores",
    "effects",
    "element_loops",
    "gm_transfers",
    "integer_bounds",
    "lies_in",
    "locked_operations",
    "loops_over_programs",
    "memory_spaces",
    "memref",
    "provenance",
    "stride_argument",
    "stride_remedy",
    "unwritten_stores",
]
