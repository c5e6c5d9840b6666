"""Stands in for Triton's benchmarking: whatever would be timed is called once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import triton.testing
from triton.runtime.autotuner import Autotuner

# A benchmark repeats one launch thousands of times.
_MOST_TUNINGS = 8


def install(kernels_run: bool) -> None:
    for name in vars(triton.testing):
        if name.startswith("do_bench"):
            setattr(triton.testing, name, call_once)
    if not kernels_run:
        triton.testing.assert_close = lambda *_, **__: None
    triton.testing.Mark.run = _run_benchmarks
    _try_every_config(on_every_launch=not kernels_run)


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
