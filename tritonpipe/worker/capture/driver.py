"""Stands in for Triton's driver and its benchmarking, so that host code runs with no device."""

from __future__ import annotations

import importlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import triton
import triton.testing
from triton.runtime.autotuner import Autotuner

from tritonpipe.model.target import Target
from tritonpipe.worker.compile.triton_api import gpu_target

# A benchmark repeats one launch thousands of times.
_MOST_TUNINGS = 8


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


def install(target: Target, kernels_run: bool) -> None:
    triton.runtime.driver.set_active(_Driver(target))
    for name in vars(triton.testing):
        if name.startswith("do_bench"):
            setattr(triton.testing, name, call_once)
    if not kernels_run:
        triton.testing.assert_close = lambda *_, **__: None
    triton.testing.Mark.run = _run_benchmarks
    _try_every_config(on_every_launch=not kernels_run)
    _keep_interpreter_off()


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


def call_once(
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
        for x_value in bench.x_vals:
            point = (
                x_value if isinstance(x_value, (list, tuple)) else [x_value] * len(bench.x_names)
            )
            for line in bench.line_vals:
                named = dict(zip(bench.x_names, point), **{bench.line_arg: line})
                mark.fn(**named, **bench.args, **extra)


def _try_every_config(on_every_launch: bool) -> None:
    """Any config may be the one that a device picks, even for a key that was seen before.

    Where kernels run, tuning again would repeat side effects that a device has only once.
    """
    stock = Autotuner.run
    tunings: Counter[object] = Counter()

    def run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        launch = (id(tuner), _outline([args, kwargs]))
        tunings[launch] += 1
        if on_every_launch and type(tuner.cache) is dict and tunings[launch] <= _MOST_TUNINGS:
            tuner.cache.clear()
        tuner.do_bench, tuner.cache_results = call_once, False
        return stock(tuner, *args, **kwargs)

    Autotuner.run = run


def _outline(value: Any) -> Any:
    """What tells one launch's arguments from another's."""
    if isinstance(value, (list, tuple, dict)):
        return tuple(map(_outline, value.items() if isinstance(value, dict) else value))
    if isinstance(value, (int, float, str)):
        return value
    tensor = getattr(value, "base", value)  # A descriptor has one.
    return type(value), str(getattr(tensor, "shape", "")), str(getattr(tensor, "dtype", ""))


def _keep_interpreter_off() -> None:
    """Scripts turn it on to run without a device, and `@triton.jit` then makes no kernel."""
    environ: Any = type(os.environ)
    stock = environ.__setitem__

    def assign(variables: Any, name: str, value: str) -> None:
        stock(variables, name, "0" if name == "TRITON_INTERPRET" else value)

    environ.__setitem__ = assign
