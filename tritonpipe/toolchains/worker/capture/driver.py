"""Stands in for Triton's driver and its benchmarking, so that host code runs with no device."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import triton
import triton.testing
from triton.backends.compiler import GPUTarget
from triton.runtime.autotuner import Autotuner

from .chip import Chip


def install(chip: Chip) -> None:
    triton.runtime.driver.set_active(_Driver(chip))
    for name in vars(triton.testing):
        if name.startswith("do_bench"):
            setattr(triton.testing, name, _call_once)
    triton.testing.assert_close = lambda *_, **__: None
    triton.testing.Mark.run = _run_benchmarks
    _tune_on_every_launch()
    _keep_interpreter_off()


class _Driver:
    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        properties = {
            "max_shared_mem": chip.shared_bytes,
            "max_num_regs": 65536,
            "multiprocessor_count": chip.cores,
            "max_threads_per_sm": 2048,
            "warpSize": chip.warp_size,
            "sm_clock_rate": 1_500_000,
            "mem_clock_rate": 1_500_000,
            "mem_bus_width": 5120,
            "arch": chip.arch,
            "num_aicore": chip.cores,
            "num_vectorcore": 2 * chip.cores,
        }
        self.utils = SimpleNamespace(
            get_device_properties=lambda *_: dict(properties),
            get_arch=lambda: chip.arch,
            get_aicore_num=lambda: chip.cores,
            get_aivector_core_num=lambda: 2 * chip.cores,
        )

    def get_current_target(self) -> Any:
        chip = self._chip
        if chip.backend == "ascend":
            return GPUTarget("npu", chip.arch, 0)
        arch = int(chip.arch) if chip.backend == "cuda" else chip.arch
        return GPUTarget(chip.backend, arch, chip.warp_size)

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: Any) -> None:
        """There is only one."""

    def get_current_stream(self, device: Any = None) -> int:
        return 0

    def get_device_capability(self, device: Any = None) -> tuple[int, int]:
        return self._chip.capability

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").empty(0).device

    def get_device_interface(self) -> Any:
        return importlib.import_module("torch").cuda

    def get_benchmarker(self) -> Callable[..., Any]:
        return _call_once


def _call_once(
    fn: Callable[[], Any], *_: Any, quantiles: Sequence[float] | None = None, **__: Any
) -> Any:
    """Every config takes a millisecond, so an autotuner launches each and then picks the first."""
    fn()
    return [1.0] * len(quantiles) if quantiles and len(quantiles) > 1 else 1.0


def _run_benchmarks(mark: Any, *_: Any, **options: Any) -> None:
    """Calls a `perf_report` function at each point, and neither plots nor saves false timings."""
    own = ("show_plots", "print_data", "save_path", "return_df", "diff_col", "save_precision")
    extra = {name: value for name, value in options.items() if name not in own}
    several = isinstance(mark.benchmarks, (list, tuple))
    for bench in mark.benchmarks if several else [mark.benchmarks]:
        for x in bench.x_vals:
            point = x if isinstance(x, (list, tuple)) else [x] * len(bench.x_names)
            for line in bench.line_vals:
                named = dict(zip(bench.x_names, point), **{bench.line_arg: line})
                mark.fn(**named, **bench.args, **extra)


def _tune_on_every_launch() -> None:
    """Any config may be the one that a device picks, even for a key that was seen before."""
    stock = Autotuner.run

    def run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        if type(tuner.cache) is dict:
            tuner.cache.clear()
        tuner.do_bench, tuner.cache_results = _call_once, False
        return stock(tuner, *args, **kwargs)

    Autotuner.run = run


def _keep_interpreter_off() -> None:
    """Scripts turn it on to run without a device, and `@triton.jit` then makes no kernel."""
    environ: Any = type(os.environ)
    stock = environ.__setitem__

    def assign(variables: Any, name: str, value: str) -> None:
        stock(variables, name, "0" if name == "TRITON_INTERPRET" else value)

    environ.__setitem__ = assign
