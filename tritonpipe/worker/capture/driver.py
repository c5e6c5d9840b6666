"""Stands in for Triton's driver, so that host code runs with no device."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import triton

from tritonpipe.model.target import Target
from tritonpipe.worker.capture.benchmarks import call_once
from tritonpipe.worker.compile.triton_api import gpu_target


class DeviceFigures(NamedTuple):
    """Host code asks every device for these, so a chip that lacks one gives a usual value."""

    shared_bytes: int
    warp_size: int
    vector_cores: int

    @classmethod
    def of(cls, target: Target) -> DeviceFigures:
        chip = target.chip
        warp_size = target.triton.warp_size or 32
        return cls(chip.shared_bytes or 64 << 10, warp_size, chip.vector_cores or chip.cores)


def install(target: Target) -> None:
    triton.runtime.driver.set_active(_Driver(target))
    _keep_interpreter_off()


def wants_interpreter() -> bool:
    """Whether the script has set its variable, which it does not inherit."""
    return "TRITON_INTERPRET" in os.environ


class _Driver:
    def __init__(self, target: Target) -> None:
        self._target = target
        figures = DeviceFigures.of(target)
        properties = {
            "max_shared_mem": figures.shared_bytes,
            "max_num_regs": 65536,
            "multiprocessor_count": target.chip.cores,
            "max_threads_per_sm": target.chip.core_threads or 2048,
            "warpSize": figures.warp_size,
            "sm_clock_rate": 1_500_000,
            "mem_clock_rate": 1_500_000,
            "mem_bus_width": 5120,
            "arch": target.arch,
            "num_aicore": target.chip.cores,
            "num_vectorcore": figures.vector_cores,
        }
        self.utils = SimpleNamespace(
            get_device_properties=lambda *_: dict(properties),
            get_arch=lambda: target.arch,
            get_aicore_num=lambda: target.chip.cores,
            get_aivector_core_num=lambda: figures.vector_cores,
        )

    def get_current_target(self) -> Any:
        return gpu_target(self._target.triton)

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: Any) -> None:
        """There is only one."""

    def get_current_stream(self, device: Any = None) -> int:
        return 0

    def get_device_capability(self, device: Any = None) -> tuple[int, int]:
        return self._target.chip.capability

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").empty(0, device=0).device

    def get_device_interface(self) -> Any:
        return importlib.import_module("torch").cuda

    def get_benchmarker(self) -> Callable[..., Any]:
        return call_once


def _keep_interpreter_off() -> None:
    """Scripts turn it on to run without a device, and `@triton.jit` then makes no kernel."""
    environ: Any = type(os.environ)
    stock = environ.__setitem__

    def assign(variables: Any, name: str, value: str) -> None:
        stock(variables, name, "0" if name == "TRITON_INTERPRET" else value)

    environ.__setitem__ = assign
