"""The figures that host code asks of a device, typical of each target."""

from __future__ import annotations

from dataclasses import dataclass

# Multiprocessors, shared memory in KiB, and a card of that kind.
_GPUS = {
    "75": (40, 64, "Tesla T4"),
    "80": (108, 163, "NVIDIA A100"),
    "86": (72, 99, "NVIDIA A10"),
    "89": (142, 99, "NVIDIA L40S"),
    "90": (132, 227, "NVIDIA H100"),
    "100": (148, 227, "NVIDIA B200"),
    "120": (170, 99, "NVIDIA GeForce RTX 5090"),
    "gfx90a": (104, 64, "AMD Instinct MI210"),
    "gfx942": (304, 64, "AMD Instinct MI300X"),
    "gfx950": (256, 160, "AMD Instinct MI355X"),
}
_OTHER_GPU = (80, 64, "GPU")
_ASCEND_WITH_20_CORES = ("910B3", "910B4", "9362", "9372")


@dataclass(frozen=True)
class Chip:
    backend: str
    arch: str

    @property
    def name(self) -> str:
        return self.arch if self.backend == "ascend" else _GPUS.get(self.arch, _OTHER_GPU)[2]

    @property
    def cores(self) -> int:
        """Multiprocessors, or Ascend's cube cores. It has twice as many vector cores."""
        if self.backend == "ascend":
            return 20 if any(model in self.arch for model in _ASCEND_WITH_20_CORES) else 24
        return _GPUS.get(self.arch, _OTHER_GPU)[0]

    @property
    def shared_bytes(self) -> int:
        return _GPUS.get(self.arch, _OTHER_GPU)[1] << 10

    @property
    def warp_size(self) -> int:
        return 64 if self.arch.startswith("gfx9") else 32

    @property
    def capability(self) -> tuple[int, int]:
        """CUDA code that is checked for Ascend takes its path for an A100, which needs no TMA."""
        if self.backend == "cuda":
            return divmod(int(self.arch), 10)
        return (int(self.arch[3:-2]), int(self.arch[-2])) if self.backend == "hip" else (8, 0)
