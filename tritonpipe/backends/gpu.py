"""What the GPU back ends share: one Triton, and its stages down to LLVM IR."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from tritonpipe.backends.contract import Backend, IrKind, Metric
from tritonpipe.backends.triton import FIRST_STAGES, LLVM, MLIR, TTIR, TritonStage
from tritonpipe.model.figure import ESTIMATE
from tritonpipe.model.target import Chip
from tritonpipe.toolchains.distribution import Distribution
from tritonpipe.toolchains.toolchain import Toolchain

TRITON = Distribution(
    name="triton",
    pinned="3.9.0",
    purpose="NVIDIA and AMD",
    package="triton",
    pythons=range(11, 15),
    companions=("numpy",),
    oldest=(3, 6),
    lacks="backends/ascend",
)

TTGIR = IrKind(
    "ttgir", MLIR, (".ttgir",), dialect=r"#(ttg|triton_gpu)\.|\b(ttg|triton_gpu)\.num-warps"
)
LLIR = IrKind("llir", LLVM, (".llir",))
STAGES_TO_LLVM = FIRST_STAGES | {
    "triton.ttgir": TritonStage(TTIR, TTGIR),
    "triton.llir": TritonStage(TTGIR, LLIR),
}


class Gpu(NamedTuple):
    """A row of a vendor's table of chips."""

    product: str
    cores: int
    shared_kib: int | None


class GpuBackend(Backend):
    family = "gpu"
    family_title = "NVIDIA and AMD"
    distributions = (TRITON,)
    # Each is an OutOfResources.
    autotuner_skips_rules = ("shared-memory-overflow", "tensor-memory-overflow", "thread-limit")
    exports = True
    metrics = (
        Metric("registers", "registers"),
        Metric("spill_bytes", "spills"),
        Metric("shared_bytes", "shared", limit=lambda chip: chip.shared_bytes),
        Metric("threads", "threads", limit=lambda chip: chip.max_threads, is_minor=True),
        Metric(
            "tensor_memory_columns",
            "tensor memory",
            limit=lambda chip: chip.tensor_memory_columns,
            is_minor=True,
        ),
        Metric("occupancy", "occupancy", is_share=True),
        Metric(ESTIMATE, "estimate", tolerance=0.01),
    )

    def remembers_chip(self, triton: Toolchain) -> bool:
        """Triton 3.6 fills a static table of fp8 conversions for the first chip that needs it."""
        return triton.version.startswith("3.6.")


def gpu_chip(table: Mapping[str, Gpu], arch: str, capability: tuple[int, int]) -> Chip:
    """From the first row whose glob matches."""
    row = next(row for pattern, row in table.items() if fnmatchcase(arch, pattern))
    shared_bytes = row.shared_kib and row.shared_kib << 10
    return Chip(row.product, row.cores, capability, shared_bytes=shared_bytes, max_threads=1024)
