"""The public analyses of ttgir, for NVIDIA and AMD. Start at `global_accesses`."""

from tritonpipe.ir.axis.analysis import ALIGNMENT
from tritonpipe.ir.axis.constants import relation
from tritonpipe.ir.gpu.accesses import WARP_THREADS, Access, global_accesses, one_for_each_call
from tritonpipe.ir.gpu.coalescing import SECTOR_BYTES, uncoalesced
from tritonpipe.ir.gpu.layouts import Layout, layout
from tritonpipe.ir.gpu.residency import programs_per_core, residency_limits, threads_with_registers
from tritonpipe.ir.gpu.steps import Spacing, Step

__all__ = [
    "ALIGNMENT",
    "SECTOR_BYTES",
    "WARP_THREADS",
    "Access",
    "Layout",
    "Spacing",
    "Step",
    "global_accesses",
    "layout",
    "one_for_each_call",
    "programs_per_core",
    "relation",
    "residency_limits",
    "threads_with_registers",
    "uncoalesced",
]
